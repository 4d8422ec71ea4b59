# FORWARD
from driver_tl_ros.steering.features import ANGLE as ANGLE, COLUMN as COLUMN, MIN_SPEED as MIN_SPEED, REFERENCE_CAR as REFERENCE_CAR, SPEED as SPEED, UNITS as UNITS, reference as reference
