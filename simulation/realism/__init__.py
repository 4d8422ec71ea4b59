"""Real and simulated steering side by side."""
