# FORWARD
from driver_tl_ros.evaluation.datasets.delft import DEVELOPMENT as DEVELOPMENT, load as load
