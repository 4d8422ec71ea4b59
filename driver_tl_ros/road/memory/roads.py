# FORWARD
from driver_tl_ros.road.roads import Roads as Roads
