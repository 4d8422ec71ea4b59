# FORWARD
from driver_tl_ros.report.log import Recorder as Recorder
