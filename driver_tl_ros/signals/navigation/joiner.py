# FORWARD
from driver_tl_ros.signals.navigation.geodesy import WORLD_FRAME as WORLD_FRAME
from driver_tl_ros.signals.navigation.odometry import Joiner as Joiner
