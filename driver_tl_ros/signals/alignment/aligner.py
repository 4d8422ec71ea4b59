# FORWARD
from driver_tl_ros.signals.aligner import Aligner as Aligner
