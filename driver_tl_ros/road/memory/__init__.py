"""Roads driven before: how they are recorded, found again, averaged and stored."""
