# FORWARD
from driver_tl_ros.steering.rows import NO_ROWS as NO_ROWS, Rows as Rows, folds_of as folds_of, joined as joined
