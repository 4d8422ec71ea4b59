"""Steering prediction that adapts to the driver (IWGPR). Imports no ROS."""
