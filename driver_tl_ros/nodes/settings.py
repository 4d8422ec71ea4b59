"""A node's ROS parameters, declared from their one definition."""

from __future__ import annotations

import difflib
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import from_values, in_our_groups, to_values
from driver_tl_ros.parameters.schema import walk


def declare(node: Node, changeable: tuple[str, ...], checked: bool) -> Parameters:
    """The node must have been made with its overrides declared, so that a misspelt one is seen.

    Other programs' parameters pass: a launch file may set some for all its nodes. Our own launch
    has `checked` the names already.
    """
    defaults = to_values(Parameters())
    given = {
        name: as_text(parameter.value) if isinstance(defaults.get(name), str) else parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if name in defaults or (not checked and _misspelt(name, defaults))
    }
    parameters = from_values(given)
    for name, value, rule in walk(parameters):
        if name == "use_sim_time":
            continue
        if node.has_parameter(name):
            node.undeclare_parameter(name)
        descriptor = ParameterDescriptor(
            description=rule.help,
            read_only=name not in changeable,
            dynamic_typing=name in changeable,
        )
        # ROS cannot tell the type of an empty list.
        declared = (list(value) or [""]) if isinstance(value, tuple) else value
        node.declare_parameter(name, declared, descriptor, ignore_override=True)
    return parameters


def _misspelt(name: str, known: dict[str, Any]) -> bool:
    return in_our_groups(name) or bool(difflib.get_close_matches(name, known, 1, cutoff=0.85))


def as_text(value: Any) -> Any:
    """ROS reads `driver:=12` as a number."""
    return str(value) if type(value) is int else value
