"""From the frame that a message names to the ego or the world frame."""
