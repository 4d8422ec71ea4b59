# FORWARD
from driver_tl_ros.cli.live import status as status, switch as switch
