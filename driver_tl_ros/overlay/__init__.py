"""What RViz shows, as plain shapes in the ego frame. Imports no ROS."""
