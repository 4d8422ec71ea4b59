# FORWARD
from driver_tl_ros.trajectory.tracking.observer import labelled_windows as labelled_windows
