# FORWARD
from driver_tl_ros.steering.horizons import HORIZONS as HORIZONS, NEAR as NEAR, STEPS as STEPS, TICKS as TICKS, interpolation as interpolation
