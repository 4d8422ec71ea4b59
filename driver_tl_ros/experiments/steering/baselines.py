# FORWARD
from driver_tl_ros.evaluation.papers.bda import bda_gmr as bda_gmr
