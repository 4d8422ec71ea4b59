# FORWARD
from driver_tl_ros.trajectory.dgsm.update import require_torch as require_torch
