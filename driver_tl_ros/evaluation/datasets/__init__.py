"""Public steering data sets, read in their official layouts."""
