"""Studies of the predictors on recorded drives and public data sets."""
