"""Every parameter of the nodes and the commands."""

from dataclasses import dataclass, field

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.parameters.learning import Learning
from driver_tl_ros.parameters.schema import setting
from driver_tl_ros.parameters.trajectory import Trajectory


@dataclass(frozen=True)
class Parameters(Inputs):
    driver: str = setting(
        "", "The driver whose profile is used and extended. It can be changed while running."
    )
    source: str = setting(
        "", "A source model file, in place of the built-in one of simulated drivers."
    )
    roads: str = setting(
        "",
        "The file of remembered roads, which records where the car has been. A run in the car "
        "extends it, and a replay only reads it. Without one, roads are forgotten after each run.",
    )
    use_sim_time: bool = setting(
        False,
        "Whether to follow `/clock`. Learnt state is then left alone, unless a driver is named.",
    )
    learning: Learning = field(default_factory=Learning)
    trajectory: Trajectory = field(default_factory=Trajectory)
