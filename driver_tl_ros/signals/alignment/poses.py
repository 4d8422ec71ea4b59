# FORWARD
from driver_tl_ros.signals.timeline import (
    rotation as rotation,
    to_ego as to_ego,
    wrapped as wrapped,
)
