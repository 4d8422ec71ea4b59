# FORWARD
from driver_tl_ros.recordings.bags.standard import BODY_FRAME as BODY_FRAME, encode as encode
