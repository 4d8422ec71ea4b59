"""Whether the driver is about to change lanes."""
