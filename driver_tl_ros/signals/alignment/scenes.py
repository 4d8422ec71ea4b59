# FORWARD
from driver_tl_ros.signals.aligner import SceneBuilder as SceneBuilder
