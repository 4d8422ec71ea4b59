"""Source models and driver profiles as files."""
