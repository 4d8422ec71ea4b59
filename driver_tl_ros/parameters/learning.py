"""Settings of the steering predictor."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting


@dataclass(frozen=True)
class Learning:
    enabled: bool = setting(True, "Learn the driver's steering. False starts paused.")
    method: str = setting(
        "default",
        "`paper` runs IWGPR with the paper's inputs and kernel; the docs list what differs.",
        choices=("default", "paper"),
    )
