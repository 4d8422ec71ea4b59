# FORWARD
from driver_tl_ros.trajectory.scores import PathErrors as PathErrors
