# FORWARD
from driver_tl_ros.signals.messages.scalars import (
    REACH as REACH,
    UnsignedAngleError as UnsignedAngleError,
)
