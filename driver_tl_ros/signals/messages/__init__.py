"""Steering and the other signals of one number, from messages and CAN frames."""
