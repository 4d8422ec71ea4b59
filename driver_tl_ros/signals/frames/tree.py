# FORWARD
from driver_tl_ros.signals.transforms import TransformTree as TransformTree
