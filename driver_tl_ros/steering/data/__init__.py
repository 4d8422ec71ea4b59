"""States to labelled rows."""
