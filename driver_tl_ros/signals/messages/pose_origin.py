# FORWARD
from driver_tl_ros.signals.navigation.odometry import origin_as_covariance as origin_as_covariance
