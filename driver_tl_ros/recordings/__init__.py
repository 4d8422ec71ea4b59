"""Reading, inspecting and writing recordings, without ROS."""
