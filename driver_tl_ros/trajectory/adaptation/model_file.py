# FORWARD
from driver_tl_ros.trajectory.dgsm.model_file import starting_model as starting_model
