"""Detection of scenario changes."""
