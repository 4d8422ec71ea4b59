"""Reads the running nodes' diagnostics and switches their driver, from another process."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rich.table import Table
from rich.text import Text

from driver_tl_ros.errors import UserError
from driver_tl_ros.system import topics

PATIENCE = 15.0  # s for DDS to find the nodes, and for them to answer
ROUND = 1.2  # s in which every node reports
LEVELS = ("OK", "WARN", "ERROR", "STALE")
COLOURS = {"OK": "green", "WARN": "yellow"}


class NodeDiagnostic(NamedTuple):
    name: str
    level: str
    message: str
    values: dict[str, str]


class Client(ExitStack):
    """`domain=None` is the shell's. `namespace` is the one that the launch was given."""

    def __init__(self, domain: int | None, namespace: str) -> None:
        super().__init__()
        self._namespace = topics.full_namespace(namespace)
        context = rclpy.Context()
        rclpy.init(
            args=[],
            context=context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.callback(context.try_shutdown)
        self._node = rclpy.create_node(f"_driver_tl_{os.getpid()}", context=context)
        self.callback(self._node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._heard: dict[str, NodeDiagnostic] = {}
        self._node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._note, 100)

    def statuses(self) -> list[NodeDiagnostic]:
        """What the nodes report from now on."""
        self._heard = {}
        self._wait(lambda: bool(self._heard))
        until = time.monotonic() + ROUND
        self._wait(lambda: time.monotonic() > until)
        return sorted(self._heard.values())

    def switch_driver(self, name: str) -> None:
        self._wait(lambda: "steering" in self._heard)
        service: Any = self._node.create_client(
            SetParameters, f"{self._namespace}/steering/set_parameters"
        )
        self._wait(service.service_is_ready)
        parameter = Parameter("driver", value=name).to_parameter_msg()
        answer: Any = service.call_async(SetParameters.Request(parameters=[parameter]))
        self._wait(answer.done)
        (result,) = answer.result().results
        if not result.successful:
            raise UserError(f"the driver is unchanged: {result.reason}")

    def _wait(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise UserError(
                    f"no node of {self._namespace} answers in ROS domain "
                    f"{self._node.context.get_domain_id()}. For a replay, give --domain the "
                    "ROS_DOMAIN_ID that it printed"
                )
            self._executor.spin_once(0.1)

    def _note(self, message: DiagnosticArray) -> None:
        prefix = topics.diagnostics_prefix(self._namespace)
        for each in message.status:
            if each.name.startswith(prefix):
                name, values = each.name.removeprefix(prefix), {p.key: p.value for p in each.values}
                self._heard[name] = NodeDiagnostic(
                    name, LEVELS[ord(each.level)], each.message, values
                )


def status_table(statuses: list[NodeDiagnostic]) -> Table:
    table = Table("Status", "Level", "Message", box=None)
    for name, level, message, values in statuses:
        details = "; ".join(f"{key}: {value}" for key, value in values.items() if value)
        text = Text.assemble(message, (f"\n{details}" if details else "", "dim"))
        table.add_row(Text(name), Text(level, COLOURS.get(level, "red")), text)
    return table
