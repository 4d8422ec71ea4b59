# FORWARD
from driver_tl_ros.report.files import show as show
