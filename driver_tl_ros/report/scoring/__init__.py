"""A drive's steering predictions against what the driver then did."""
