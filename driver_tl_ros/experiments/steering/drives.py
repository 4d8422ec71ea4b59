# FORWARD
from driver_tl_ros.evaluation.datasets.drives import (
    MIN_SPEED as MIN_SPEED,
    RATIO as RATIO,
    WHEELBASE as WHEELBASE,
    AlignedDrive as AlignedDrive,
    Drive as Drive,
    aligned as aligned,
    dead_reckoned as dead_reckoned,
    driven as driven,
    reckoned_positions as reckoned_positions,
    shuffled as shuffled,
    steering_for as steering_for,
    yaw_rate_for as yaw_rate_for,
)
