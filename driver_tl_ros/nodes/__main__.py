"""`python -m driver_tl_ros.nodes NAME [--ros-args ...]` runs one node."""

from __future__ import annotations

import argparse
import importlib
import os
import signal
import sys
import traceback
from importlib.metadata import version
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.process_worker import end_with_parent
from driver_tl_ros.system.isolation import PROFILE_VARIABLES, require_confinable
from driver_tl_ros.system.stop_signal import StopSignal
from driver_tl_ros.threads import limit_threads

NODES = ("steering", "trajectory", "overlay", "navigation", "player")
CRASHED = 70  # the exit code that asks for a respawn; 1 means that the node cannot start
NICENESS = {"trajectory": 3, "overlay": 10}  # on a busy computer, steering goes first
FAST_DDS_PROFILE = Path(__file__).with_name("fastdds.xml")
KILTED = 9  # rclpy's major version, from which the variable has its new name


def main(arguments: list[str]) -> None:
    stop = StopSignal(signal.SIGINT, signal.SIGTERM)
    limit_threads()
    parser = argparse.ArgumentParser(prog="driver_tl_ros.nodes")
    parser.add_argument("node", choices=NODES)
    parser.add_argument("--parent", type=int, help="the launch's process id; the node ends with it")
    parser.add_argument("--played", action="store_true", help="the inputs come from the player")
    parser.add_argument("--session", type=Path, help="a folder that the nodes of one run share")
    parser.add_argument("--record", action="store_true", help="leave a log there, for a report")
    parser.add_argument("--bag", help="what the player plays")
    parser.add_argument("--rate", type=float, default=1.0, help="and how fast")
    parser.add_argument("--wait-for", nargs="*", default=[], help="nodes that must be up first")
    ros = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    options = parser.parse_args(arguments[:ros])
    if options.parent:  # `ros2 launch`, if terminated, leaves its nodes running
        end_with_parent(signal.SIGTERM)
        if not Path(f"/proc/{options.parent}").exists():
            return
    os.nice(NICENESS.get(options.node, 0))

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    _use_fast_dds_profile()
    try:
        if options.played or options.bag:  # the default middleware is known only here
            require_confinable(rclpy.get_rmw_implementation_identifier())
        rclpy.init(args=arguments[ros:], signal_handler_options=SignalHandlerOptions.NO)
        node = importlib.import_module(f"{__package__}.{options.node}_node").NODE(options)
        try:
            node.run(stop)
        except UserError:
            raise
        except Exception:
            traceback.print_exc()
            sys.exit(CRASHED)
        finally:
            node.close()
            node.destroy_node()
    except UserError as error:
        sys.exit(f"{options.node}: {error}")
    finally:
        rclpy.try_shutdown()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def _use_fast_dds_profile() -> None:
    """Under it a respawned node hears the car again. A profile of the user's own stays in force."""
    renamed = int(version("rclpy").partition(".")[0]) >= KILTED
    old, new = map(os.environ.get, PROFILE_VARIABLES)
    if not (old or new):
        os.environ[PROFILE_VARIABLES[renamed]] = str(FAST_DDS_PROFILE)
    elif renamed and old == new:  # a replay sets both, and the old name draws a warning
        del os.environ[PROFILE_VARIABLES[0]]


if __name__ == "__main__":
    main(sys.argv[1:])
