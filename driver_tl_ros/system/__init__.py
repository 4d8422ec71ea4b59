"""Which processes make up a run, for the launch file and for `driver-tl run`. Imports no ROS."""
