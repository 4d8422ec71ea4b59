# FORWARD
from driver_tl_ros.learning.storage import PRIVATE as PRIVATE
from driver_tl_ros.learning.storage import StateFile as StateFile
from driver_tl_ros.learning.storage import make_private_folders as make_private_folders
from driver_tl_ros.learning.storage import state_folder as state_folder
