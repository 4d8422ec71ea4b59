"""What an ADAS acts on, where that takes both predictors, and every output as a message."""
