# FORWARD
from driver_tl_ros.learning.storage import MAX_BYTES as MAX_BYTES
from driver_tl_ros.learning.storage import PARTIAL_SUFFIX as PARTIAL_SUFFIX
from driver_tl_ros.learning.storage import Format as Format
