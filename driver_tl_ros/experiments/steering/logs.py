# FORWARD
from driver_tl_ros.evaluation.datasets.logs import load as load
