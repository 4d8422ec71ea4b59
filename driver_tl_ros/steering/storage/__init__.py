# FORWARD
from driver_tl_ros.steering import profile as profile, source as source_file
