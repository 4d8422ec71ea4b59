# FORWARD
from driver_tl_ros.steering.profile import Profile as Profile, read as read
