# FORWARD
from driver_tl_ros.evaluation.datasets.r3 import DEVELOPMENT as DEVELOPMENT, load as load
