# FORWARD
from driver_tl_ros.signals.checks.conventions import Evidence as Evidence
