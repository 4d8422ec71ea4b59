"""The core run on recordings and track files, without ROS."""
