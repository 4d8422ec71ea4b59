# FORWARD
from driver_tl_ros.recordings.kinds import (
    bags_in as bags_in,
    distinct_names as distinct_names,
    recordings_in as recordings_in,
)
