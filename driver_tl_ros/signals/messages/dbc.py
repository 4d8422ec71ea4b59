# FORWARD
from driver_tl_ros.signals.messages.can import (
    ID_MASK as ID_MASK,
    has_one_sign as has_one_sign,
    load_dbc as load_dbc,
    sign_signals as sign_signals,
)
