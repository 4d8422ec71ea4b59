"""Navigation messages to the car's pose and motion."""
