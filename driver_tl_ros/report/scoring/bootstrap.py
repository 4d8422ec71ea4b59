# FORWARD
from driver_tl_ros.steering.scoring import (
    PairedDifference as PairedDifference,
    paired_difference as paired_difference,
)
