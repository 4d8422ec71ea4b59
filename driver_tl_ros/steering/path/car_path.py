# FORWARD
from driver_tl_ros.steering.car_path import STEPS as STEPS, TIMES as TIMES, CarPath as CarPath
