# FORWARD
from driver_tl_ros.steering.source import SourceModel as SourceModel, train as train
