# FORWARD
from driver_tl_ros.signals.checks.verdict import Tally as Tally
