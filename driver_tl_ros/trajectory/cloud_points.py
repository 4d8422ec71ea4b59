# FORWARD
from driver_tl_ros.adas.traffic_messages import (
    NO_ID as NO_ID,
    POINT as POINT,
    cloud_points as cloud_points,
    view_points as view_points,
)
