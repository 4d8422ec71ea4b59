"""Logs of CAN frames."""
