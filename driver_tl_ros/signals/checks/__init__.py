"""Whether the signals can be believed."""
