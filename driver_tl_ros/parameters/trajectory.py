"""Settings of the trajectory predictor."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting


@dataclass(frozen=True)
class Trajectory:
    enabled: bool = setting(True, "Predict the surrounding vehicles.")
    device: str = setting("cpu", "PyTorch device for training.")
