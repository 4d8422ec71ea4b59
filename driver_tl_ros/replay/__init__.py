"""The core run on a recording, without ROS."""
