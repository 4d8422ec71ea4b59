"""Continual prediction of surrounding vehicles (D-GSM). Imports no ROS."""
