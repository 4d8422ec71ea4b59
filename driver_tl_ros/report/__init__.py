"""What a run leaves behind: its log, scores, tables, CSV, JSON and HTML."""
