# FORWARD
from driver_tl_ros.learning.storage import (
    PRIVATE as PRIVATE,
    StateFile as StateFile,
    make_private_folders as make_private_folders,
    state_folder as state_folder,
)
