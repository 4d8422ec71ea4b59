"""Every parameter of the nodes and the commands."""

from dataclasses import dataclass, field

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.parameters.learning import Learning
from driver_tl_ros.parameters.schema import setting
from driver_tl_ros.parameters.trajectory import Trajectory


@dataclass(frozen=True)
class Parameters(Inputs):
    driver: str = setting("", "Whose profile to use and extend. May be changed while running.")
    source: str = setting("", "Source model file. Empty: the built-in one, of simulated drivers.")
    roads: str = setting(
        "",
        "File of remembered roads, which is a record of where the car has been. A car's run "
        "extends it, and a replay only reads it. Empty: roads last for one run, in memory.",
    )
    use_sim_time: bool = setting(
        False,
        "Follow `/clock`. Like any bag, it leaves learnt state alone unless a driver is named.",
    )
    learning: Learning = field(default_factory=Learning)
    trajectory: Trajectory = field(default_factory=Trajectory)
