# FORWARD
from driver_tl_ros.signals.navigation.reckoner import Locator as Locator, yaw_of as yaw_of
