"""Where the car will go, from its predicted steering and speed."""
