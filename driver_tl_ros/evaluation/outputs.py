# FORWARD
from driver_tl_ros.evaluation.report import experiment_files as experiment_files
