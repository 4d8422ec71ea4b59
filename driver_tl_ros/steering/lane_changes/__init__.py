"""Lane-change detection, and the kinds of evidence that it weighs."""
