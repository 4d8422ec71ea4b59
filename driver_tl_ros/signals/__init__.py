"""From ROS messages to checked, time-aligned states. Imports no ROS."""
