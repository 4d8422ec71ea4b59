"""Steering and trajectory prediction that learns in the car.

The names here are the public library, which docs/library.md describes. Each is imported on first
use, so that importing the package loads neither NumPy nor ROS.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from driver_tl_ros.adas.conflicts import ConflictMonitor, Conflicts
    from driver_tl_ros.errors import UserError
    from driver_tl_ros.library import (
        evaluate,
        load_parameters,
        read_features,
        read_samples,
        replay,
        train_source,
    )
    from driver_tl_ros.parameters import Parameters
    from driver_tl_ros.samples import (
        Automation,
        Indicator,
        LaneChange,
        LaneOffset,
        Navigation,
        ObjectClass,
        Objects,
        RoadLine,
        Sample,
        Steering,
    )
    from driver_tl_ros.steering.car_path import CarPath
    from driver_tl_ros.steering.iwgpr.regressor import IWGPR
    from driver_tl_ros.steering.predictor import SteeringPredictor
    from driver_tl_ros.steering.results import (
        LaneIntent,
        SteeringPrediction,
        SteeringStatus,
        WithheldTick,
    )
    from driver_tl_ros.trajectory.futures import Futures
    from driver_tl_ros.trajectory.predictor import TrajectoryPredictor

# Where those names are, with the quickest to import first.
_MODULES = (
    "errors",
    "samples",
    "parameters",
    "steering.results",
    "steering.iwgpr.regressor",
    "steering.predictor",
    "adas.conflicts",
    "trajectory.futures",
    "trajectory.predictor",
    "library",
)
__all__ = [
    "IWGPR",
    "Automation",
    "CarPath",
    "ConflictMonitor",
    "Conflicts",
    "Futures",
    "Indicator",
    "LaneChange",
    "LaneIntent",
    "LaneOffset",
    "Navigation",
    "ObjectClass",
    "Objects",
    "Parameters",
    "RoadLine",
    "Sample",
    "Steering",
    "SteeringPrediction",
    "SteeringPredictor",
    "SteeringStatus",
    "TrajectoryPredictor",
    "UserError",
    "WithheldTick",
    "__version__",
    "evaluate",
    "load_parameters",
    "read_features",
    "read_samples",
    "replay",
    "train_source",
]


def __getattr__(name: str) -> Any:
    for each in _MODULES if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{each}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
