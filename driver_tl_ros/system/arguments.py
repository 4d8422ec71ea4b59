"""The launch file's arguments, which arrive as text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import NUMBER, TRUTH, load, to_values
from driver_tl_ros.system.description import Run, describe

# Each with its default and its meaning. An empty one leaves the parameter file's value.
ARGUMENTS = {
    "bag": ("", "A bag to play, or `demo`. Empty: listen to the car."),
    "rate": ("1.0", "How many times faster than real time to play the bag."),
    "driver": ("", "Whose stored profile to use and extend."),
    "source": ("", "Source model file. Empty: the built-in one."),
    "params_file": ("", "A ROS 2 parameter file."),
    "rviz": ("auto", "true, false, or auto: where it is installed and there is a screen."),
    "trajectory": ("", "false leaves out the trajectory node."),
    "use_sim_time": ("", "true follows /clock, as from `ros2 bag play --clock`."),
}
_PARAMETER_OF = {"trajectory": "trajectory.enabled"}


def from_arguments(given: Mapping[str, str]) -> Run:
    """Any parameter may be given as an argument too, as in `steering.sign:=-1`."""
    named = {_PARAMETER_OF.get(name, name): text for name, text in given.items() if text != ""}
    known = to_values(Parameters())
    groups = {name.partition(".")[0] for name in known if "." in name}
    # An including launch file has arguments of its own, so only our groups' names must be known.
    overrides = [
        f"{name}:={text}"
        for name, text in named.items()
        if name != "driver"
        and (name in known or ("." in name and name.partition(".")[0] in groups))
    ]
    parameters = load(Path(named["params_file"]) if "params_file" in named else None, overrides)
    parameters = replace(parameters, driver=named.get("driver", parameters.driver))
    rate, rviz = named.get("rate", "1"), named.get("rviz", "auto").lower()
    if not NUMBER.fullmatch(rate):
        raise UserError(f"rate must be a number, not {rate!r}")
    if rviz != "auto" and rviz not in TRUTH:
        raise UserError(f"rviz must be true, false or auto, not {rviz!r}")
    return describe(parameters, named.get("bag", ""), float(rate), TRUTH.get(rviz))
