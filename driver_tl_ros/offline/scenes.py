# FORWARD
from driver_tl_ros.offline.tracks.sites import bag_frames as bag_frames
