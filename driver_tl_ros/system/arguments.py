"""The launch file's arguments, which arrive as text."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import NUMBER, TRUTH, in_our_groups, load, to_values
from driver_tl_ros.system.description import Run, describe

# Each with its default and its meaning. An empty one leaves the parameter file's value.
ARGUMENTS = {
    "bag": ("", "A recording to play, or `demo`. Empty: listen to the car."),
    "rate": ("1.0", "How many times faster than real time to play the bag."),
    "domain": ("", "The replay's ROS domain. Empty: a free one, and never the shell's."),
    "driver": ("", "Whose stored profile to use and extend."),
    "source": ("", "Source model file. Empty: the built-in one."),
    "params_file": ("", "A ROS 2 parameter file."),
    "rviz": ("auto", "true, false, or auto: where it is installed and there is a screen."),
    "overlay_rviz": ("false", "In place of `rviz` where another launch file includes this one."),
    "trajectory": ("", "false leaves out the trajectory node."),
    "use_sim_time": ("", "true follows /clock, as from `ros2 bag play --clock`."),
}
_PARAMETER_OF = {"trajectory": "trajectory.enabled"}


def from_arguments(given: Mapping[str, Any], included: bool = False) -> Run:
    """Any parameter may be given as an argument too, as in `steering.sign:=-1`.

    `given` is the launch's configurations, which hold those of an including launch file too.
    """
    named = _set_by_parent(given.get("global_params", ()))
    named |= {_PARAMETER_OF.get(name, name): text for name, text in given.items() if text != ""}
    known = to_values(Parameters())
    overrides = [
        f"{name}:={text}"
        for name, text in named.items()
        if name != "driver" and (name in known or in_our_groups(name))
    ]
    parameters = load(Path(named["params_file"]) if "params_file" in named else None, overrides)
    parameters = replace(parameters, driver=named.get("driver", parameters.driver))
    # An including file's `rviz` means its own RViz.
    rviz = (named.get("overlay_rviz", "false") if included else named.get("rviz", "auto")).lower()
    rate, domain = named.get("rate", "1"), named.get("domain")
    if domain and not domain.isdecimal():
        raise UserError(f"domain must be a whole number, not {domain!r}")
    if not NUMBER.fullmatch(rate):
        raise UserError(f"rate must be a number, not {rate!r}")
    if rviz != "auto" and rviz not in TRUTH:
        raise UserError(f"rviz must be true, false or auto, not {rviz!r}")
    return describe(
        parameters,
        named.get("bag", ""),
        float(rate),
        TRUTH.get(rviz),
        domain=int(domain) if domain else None,
        namespace=named.get("ros_namespace", ""),
    )


def _set_by_parent(entries: Any) -> dict[str, Any]:
    """An including file's SetParameter actions that are clearly meant for us, as text."""
    pairs = [entry for entry in entries if isinstance(entry, tuple)]  # the others are files
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in pairs
        if name == "use_sim_time" or in_our_groups(name)
    }
