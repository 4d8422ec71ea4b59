"""Steering and trajectory prediction that learns in the car."""
