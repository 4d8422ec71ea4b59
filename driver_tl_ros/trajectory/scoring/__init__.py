"""Published futures against what then happened: scores, fallback and calibration."""
