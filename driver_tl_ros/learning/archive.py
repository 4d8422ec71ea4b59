# FORWARD
from driver_tl_ros.learning.storage import (
    MAX_BYTES as MAX_BYTES,
    PARTIAL_SUFFIX as PARTIAL_SUFFIX,
    Format as Format,
)
