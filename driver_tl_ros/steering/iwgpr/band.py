# FORWARD
from driver_tl_ros.steering.band import Z as Z, COVERAGE as COVERAGE
