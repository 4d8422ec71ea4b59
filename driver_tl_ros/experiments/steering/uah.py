# FORWARD
from driver_tl_ros.evaluation.datasets.uah import (
    DEVELOPMENT as DEVELOPMENT,
    HALF_MANOEUVRE as HALF_MANOEUVRE,
    ORIGIN as ORIGIN,
    load as load,
)
