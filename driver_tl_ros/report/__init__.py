"""CSV, JSON and HTML outputs."""
