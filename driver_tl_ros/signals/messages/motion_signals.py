# FORWARD
from driver_tl_ros.signals.messages.scalars import UNITS as UNITS
