# FORWARD
from driver_tl_ros.trajectory.predictor import TrajectoryStatus as TrajectoryStatus
