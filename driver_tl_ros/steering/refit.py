# FORWARD
from driver_tl_ros.steering.source import Weighting as Weighting
