# FORWARD
from driver_tl_ros.learning.learner import OnlinePredictor as OnlinePredictor
