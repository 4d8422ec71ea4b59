"""What both predictors learn with: the background learner, its workers and stored state."""
