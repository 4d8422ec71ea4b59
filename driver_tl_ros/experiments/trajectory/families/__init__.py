"""One small member of each other family of continual learning, for comparison only.

The families are those of the survey by Li et al. (2023), sections 3.3 to 3.5.
"""
