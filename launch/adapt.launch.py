"""Starts the nodes on a car, or on a bag."""

import atexit
import sys
from functools import partial
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch_ros.actions import Node

from driver_tl_ros.system.description import ARGUMENTS, RESPAWN_DELAY, Process, Run, from_arguments
from driver_tl_ros.system.supervisor import GRACE, show_scores
from launch import LaunchContext, LaunchDescription


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    # The group keeps our arguments' defaults from an including launch file.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_actions)])])


def _actions(context: LaunchContext) -> list[Any]:
    included = Path(__file__).name not in [Path(word).name for word in sys.argv]
    run = from_arguments(context.launch_configurations, included)
    atexit.register(run.resources.close)
    atexit.register(show_scores, run)  # runs first
    return [
        *(LogInfo(msg=note) for note in run.notes),
        *(_node(each, run) for each in run.processes),
    ]


def _node(process: Process, run: Run) -> Node:
    program, *arguments = process.command
    return Node(
        executable=program,
        exec_name=process.name,
        namespace=run.namespace,
        arguments=arguments,
        parameters=[] if process.name == "rviz" else [run.parameter_file],
        env=run.environment,
        output="screen",
        respawn=process.respawn,
        respawn_delay=RESPAWN_DELAY,
        sigterm_timeout=str(GRACE),
        on_exit=partial(_on_exit, process, run),
    )


def _on_exit(process: Process, run: Run, event: Any, context: LaunchContext) -> list[Any]:
    if context.is_shutdown:
        return []
    run.check_exit(process, event.returncode)
    return [Shutdown(reason=f"{process.name} has ended")] if process.ends_run else []
