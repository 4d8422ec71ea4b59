# FORWARD
from driver_tl_ros.steering.path_and_intent import PathAndIntent as Outlook
