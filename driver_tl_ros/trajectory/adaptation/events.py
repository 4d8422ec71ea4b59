# FORWARD
from driver_tl_ros.trajectory.learner import TrafficEvent as TrafficEvent
