"""The processes of a run, from the launch file's arguments or from `driver-tl run`'s."""

from __future__ import annotations

import json
import math
import os
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import scratch_folder
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import NUMBER, TRUTH, in_our_groups, load, to_text, to_values
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.catalog import CAN, DEFAULTS, MOTION
from driver_tl_ros.signals.roles import NO_TOPIC, Assignment, Choice
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.system import isolation, topics

RVIZ_CONFIG = Path(__file__).parents[1] / "overlay" / "overlay.rviz"
MAX_RATE = 100.0
RESPAWN_DELAY = 1.0  # s
CANNOT_START = 1  # a node's exit code
STARTUP = 60.0  # s; later on no node's failure ends the run, which may be part of the car's own

# The launch file's, with default and meaning. An empty one leaves the parameter file's value.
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


class Process(NamedTuple):
    name: str
    command: list[str]  # the program and its own arguments
    respawn: bool = True
    ends_run: bool = False


@dataclass(frozen=True)
class Run:
    processes: list[Process]
    parameter_file: Path  # for every process but RViz
    environment: dict[str, str]
    namespace: str
    notes: list[str]
    session: Path  # a folder that the nodes share
    resources: ExitStack  # to be closed when the run is over
    parameters: Parameters
    bag: str  # empty on a car
    simulated: bool
    began: float = field(default_factory=time.monotonic)

    def check_exit(self, process: Process, code: int) -> None:
        """Raises UserError where a respawn would be in vain."""
        if code == CANNOT_START and process.respawn and time.monotonic() - self.began < STARTUP:
            raise UserError(f"the {process.name} node cannot start: its last line above says why")


def describe(
    parameters: Parameters,
    bag: str = "",
    rate: float = 1.0,
    rviz: bool | None = None,
    domain: int | None = None,
    namespace: str = "",
) -> Run:
    """Whatever would stop a node at its start is a UserError here, before any has started.

    `rviz=None` starts RViz where it is installed and there is a screen. `domain` is a replay's,
    and `namespace` goes before the nodes' own.
    """
    if not (math.isfinite(rate) and 0 < rate <= MAX_RATE):
        raise UserError(f"rate must be above 0 and at most {MAX_RATE:g}, not {rate:g}")
    if rviz and not shutil.which("rviz2"):
        raise UserError("rviz2 is not installed, or its ROS is not sourced")
    if rviz is None:
        rviz = bool(shutil.which("rviz2") and {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
    namespace = topics.full_namespace(namespace)
    recording = Recording(bag, parameters) if bag else None
    if recording:
        # The nodes get standard messages, but their advice must name the user's own unit.
        steering = replace(parameters.steering, unit=recording.converter.steering_unit)
        parameters = replace(parameters, use_sim_time=True, steering=steering)
    names = _node_names(parameters, recording)
    notes = _check(parameters)

    resources = ExitStack()
    environment = _environment()
    chosen = isolation.take_domain(environment, bool(bag), domain, namespace, resources)
    if bag:
        listening = isolation.listening_command(environment, chosen, namespace)
        environment = isolation.confined(environment, chosen)
        notes.append(f"The replay stays on this machine. To listen in: {listening}")
    session = resources.enter_context(scratch_folder())
    (session / "parameters.yaml").write_text(
        to_text(parameters, {"use_sim_time": ""}), encoding="utf-8"
    )
    for name in (*names, "player"):
        (session / topics.choices_file(name)).write_text(" " * topics.CHOICES_BYTES)

    node = [sys.executable, "-m", "driver_tl_ros.nodes"]
    parent = f"--parent={os.getpid()}"
    options = [parent, "--session", str(session)] + ["--played", "--record"] * bool(bag)
    processes = [Process(name, [*node, name, *options]) for name in names]
    if bag:
        playing = [parent, f"--bag={bag}", f"--rate={rate}", "--wait-for", *names]
        processes.append(
            Process("player", [*node, "player", *playing], respawn=False, ends_run=not rviz)
        )
    if rviz:
        markers = f"{topics.MARKERS}:={namespace}/{topics.relative(topics.MARKERS)}"
        command = ["rviz2", "-d", str(RVIZ_CONFIG), "--ros-args", "-r", markers, "--"]
        processes.append(Process("rviz", command, respawn=False, ends_run=bool(bag)))
    parameter_file = session / "parameters.yaml"
    return Run(
        processes,
        parameter_file,
        environment,
        namespace,
        notes,
        session,
        resources,
        parameters,
        bag,
        simulated=bool(recording and recording.simulated),
    )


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


def _node_names(parameters: Parameters, recording: Recording | None) -> list[str]:
    if recording:
        roles = set(recording.assignment.chosen)
    else:
        roles = {role for role in DEFAULTS if getattr(parameters, role).topic.lower() != NO_TOPIC}
    wanted = {
        "steering": "steering" in roles,
        "overlay": True,
        "trajectory": parameters.trajectory.enabled and "objects" in roles,
        "navigation": not recording and parameters.navigation.topic.lower() in ("", NO_TOPIC),
    }
    if not (wanted["steering"] or wanted["trajectory"]):
        raise UserError("there is nothing to predict: no steering is read, and no objects")
    return [name for name in wanted if wanted[name]]


def _check(parameters: Parameters) -> list[str]:
    """Opens what the nodes will. Returns what was set aside on the way."""
    defaults = {role: Choice(*default, "") for role, default in DEFAULTS.items()}
    if parameters.speed.signals:
        on_can = [role for role in MOTION if getattr(parameters, role).signals]
        defaults |= dict.fromkeys(on_can, Choice("/can", CAN[0], ""))
    Converter(Assignment(defaults), parameters)
    if parameters.trajectory.enabled and parameters.trajectory.model:
        from driver_tl_ros.trajectory.dgsm.model_file import starting_model

        starting_model(parameters.trajectory)
    predictor = SteeringPredictor(parameters, in_car=not parameters.use_sim_time)
    return list(predictor.status().learner.notes)


def _environment() -> dict[str, str]:
    """The standalone wheels put their libraries on the path. They must not shadow a real ROS."""
    environment, rclpy = dict(os.environ), find_spec("rclpy")
    wheels = environment.get("_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    if wheels and rclpy and not Path(rclpy.origin or "").is_relative_to(sys.prefix):
        folders = environment.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        folders.sort(key=lambda folder: Path(folder).is_relative_to(sys.prefix))
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(folders)
    return environment
