# FORWARD
from driver_tl_ros.trajectory.tracking.frames import Frame as Frame
