# FORWARD
from driver_tl_ros.evaluation.datasets.simulated import (
    BUILT_IN as BUILT_IN,
    FORMAT as FORMAT,
    load as load,
    save as save,
)
