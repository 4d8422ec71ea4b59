# FORWARD
from driver_tl_ros.evaluation.drivers import find_data_sets as find
