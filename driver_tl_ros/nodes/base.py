"""What the nodes share: parameters, the main loop, outputs, diagnostics and learning services."""

from __future__ import annotations

import difflib
import json
import time
import uuid
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from driver_tl_ros.adas.messages import Output
from driver_tl_ros.adas.templates import stamp_fields
from driver_tl_ros.errors import UserError
from driver_tl_ros.nodes.freshness import Freshness, uptime
from driver_tl_ros.nodes.inbox import Inbox, message_class
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import from_values, in_our_groups, to_values
from driver_tl_ros.parameters.schema import walk
from driver_tl_ros.report.tables import cell_text
from driver_tl_ros.system import topics
from driver_tl_ros.system.stop_signal import StopSignal

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
HOUSEKEEPING_PERIOD = 0.08  # s between looks at services and at the graph
HOUSEKEEPING_PATIENCE = 0.25  # s for which they wait for a quiet moment
SERVING = 0.005  # s after housekeeping in which the executor also waits for requests
DIAGNOSTICS_PERIOD = 0.5  # s
LAST_DELIVERY = 3.0  # s
SAME_AGE = 2.0  # s within which delays could confuse two ages, so that the ids decide


class Health(NamedTuple):
    name: str
    level: bytes
    message: str
    values: Mapping[str, Any]


def stamp(seconds: float) -> Time:
    sec, nanosec = stamp_fields(seconds)
    return Time(sec=sec, nanosec=nanosec)


def send(publisher: Any, message: Any) -> None:
    """DDS may refuse a message while a reliable subscriber is far behind. The next replaces it."""
    with suppress(RuntimeError):  # rclpy has no public name for its subclass
        publisher.publish(message)


def delay_health(name: str, freshness: Freshness) -> Health:
    fault, warning = freshness.fault(), freshness.warning()
    values = {"seconds later than usual": freshness.lateness, "skipped as late": freshness.skipped}
    level = ERROR if fault else WARN if warning else OK
    return Health(f"{name} delay", level, fault or warning or "on time", values)


class BaseNode(Node):
    """A subclass calls `ready` once it has subscribed, and overrides `housekeeping` and `health`.

    `choices` holds what has been chosen since the launch, and outlasts a respawn.
    """

    _serving = True

    def __init__(self, name: str, options: Namespace, changeable: tuple[str, ...] = ()) -> None:
        super().__init__(
            name, namespace=topics.NAMESPACE, automatically_declare_parameters_from_overrides=True
        )
        self.options = options
        self.settings = _declare_parameters(self, changeable, checked=bool(options.session))
        self._file = options.session / topics.choices_file(name) if options.session else None
        text = self._file.read_text().strip() if self._file else ""
        self.choices: dict[str, Any] = json.loads(text or "{}")
        self.inbox = Inbox(self)
        self.quiet = True  # no answer is due, so housekeeping delays nothing
        self._logged: dict[str, tuple[bytes, str]] = {}

    @property
    def in_car(self) -> bool:
        return not (self.options.played or self.settings.use_sim_time)

    @property
    def output_qos(self) -> QoSProfile:
        """A fast replay comes in bursts, none of which should be lost."""
        return QoSProfile(depth=1000 if self.options.played else topics.DEPTH)

    @property
    def diagnostics_prefix(self) -> str:
        return topics.diagnostics_prefix(self.get_namespace())

    def create_publisher(self, msg_type: Any, topic: str, *more: Any, **options: Any) -> Any:
        return super().create_publisher(msg_type, topics.relative(topic), *more, **options)

    def create_subscription(self, msg_type: Any, topic: str, *more: Any, **options: Any) -> Any:
        return super().create_subscription(msg_type, topics.relative(topic), *more, **options)

    # The executor's turn takes twice as long with these, so it is shown them only now and then.
    @property
    def services(self) -> Iterator[Any]:
        return super().services if self._serving else iter(())

    @property
    def waitables(self) -> Iterator[Any]:
        return super().waitables if self._serving else iter(())

    def remember(self, **choices: Any) -> None:
        self.choices |= choices
        if self._file:
            with suppress(OSError), self._file.open("r+") as file:
                file.write(json.dumps(self.choices).ljust(topics.CHOICES_BYTES))

    def ready(self) -> None:
        """The player waits for this publisher to appear."""
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)

    def housekeeping(self) -> None:
        """Called about ten times a second of wall time."""

    def caught_up(self) -> None:
        """Called after each batch of inputs, and at least twenty times a second."""

    def hold_learning(self, reason: str) -> None:
        """Called by the feed, with why its input must not be learnt from, or with no reason."""

    def health(self) -> list[Health]:
        return []

    def close(self) -> None:
        """Called once, when the node ends."""

    def run(self, stop: StopSignal) -> None:
        duplicates = DuplicateWatch(self)
        kept_at = reported_at = 0.0
        while not stop.received:
            self.inbox.deliver(wait=True)
            self.caught_up()
            self._serving = time.monotonic() - kept_at < SERVING
            due = HOUSEKEEPING_PERIOD if self.quiet else HOUSEKEEPING_PATIENCE
            if time.monotonic() - kept_at > due:
                self.housekeeping()
                if time.monotonic() - reported_at > DIAGNOSTICS_PERIOD:
                    reported_at = time.monotonic()
                    duplicates.beat()
                    self._report(self.health())
                kept_at, self._serving = time.monotonic(), True
        self.inbox.deliver(wait=False)
        self.caught_up()
        if self.options.played:  # a listener may still lack the end of a fast replay
            end = time.monotonic() + LAST_DELIVERY
            for publisher in self.publishers:
                publisher.wait_for_all_acked(Duration(seconds=max(end - time.monotonic(), 0)))

    def _report(self, healths: list[Health]) -> None:
        message = DiagnosticArray()
        message.header.stamp = self.get_clock().now().to_msg()
        for name, level, text, values in healths:
            pairs = [KeyValue(key=key, value=cell_text(value)) for key, value in values.items()]
            message.status.append(
                DiagnosticStatus(
                    level=level,
                    name=self.diagnostics_prefix + name,
                    message=text,
                    hardware_id="driver_tl",
                    values=pairs,
                )
            )
            # Figures in a message change all the time, so only a change of its words is logged.
            state = level, "".join(filter(str.isalpha, text))
            if state != self._logged.get(name, state if level == OK else None):
                if level != OK:
                    self.get_logger().warning(f"{name}: {text}")
                elif self._logged[name][0] != OK:
                    self.get_logger().info(f"{name}: {text}")
            self._logged[name] = state
        if healths:
            send(self._diagnostics, message)


class LearningNode(BaseNode):
    """With services that pause and reset learning.

    It is paused while the user wants that, and while its feed holds learning.
    """

    def __init__(self, name: str, options: Namespace, changeable: tuple[str, ...] = ()) -> None:
        super().__init__(name, options, changeable)
        self.learning_hold = ""  # why the input must not be learnt from
        self._paused: bool | None = None
        self.choices.setdefault("paused", name == "steering" and not self.settings.learning.enabled)
        self.create_service(SetBool, "~/pause", self._on_pause)
        self.create_service(Trigger, "~/reset", self._on_reset)

    def pause(self, paused: bool) -> None:
        raise NotImplementedError

    def reset(self) -> None:
        """Raises OSError if what is stored cannot be set aside."""
        raise NotImplementedError

    def hold_learning(self, reason: str) -> None:
        self.learning_hold = reason
        if (paused := bool(reason or self.choices["paused"])) != self._paused:
            self._paused = paused
            self.pause(paused)

    def _on_pause(self, request: Any, response: Any) -> Any:
        self.remember(paused=request.data)
        self.hold_learning(self.learning_hold)
        response.success = True
        response.message = "paused" if request.data else self.learning_hold or "learning"
        return response

    def _on_reset(self, request: Any, response: Any) -> Any:
        try:
            self.reset()
            response.success, response.message = True, "started afresh"
        except OSError as error:
            response.message = f"what is stored cannot be set aside: {error}"
        return response


class OutputPublishers:
    """Publishes a table of outputs, as the bytes that a replay's bag also holds."""

    def __init__(self, node: BaseNode, outputs: Iterable[Output], qos: Any) -> None:
        self._outputs = list(outputs)
        self._publishers = {
            each.topic: node.create_publisher(message_class(each.type, each.topic), each.topic, qos)
            for each in self._outputs
        }

    def publish(self, value: Any, frame: str) -> None:
        """An output that nobody listens to is not even encoded."""
        for output in self._outputs:
            if self._publishers[output.topic].get_subscription_count():
                self.send(output.topic, output.encode(value, frame))

    def send(self, topic: str, data: bytes) -> None:
        send(self._publishers[topic], data)


class DuplicateWatch:
    """Of two nodes of one name, the younger stops. A launch's own check sees only its own machine.

    It compares heartbeats, since the ROS graph lists a killed node for some 20 s.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._id, self._born = node, uuid.uuid4().hex, uptime()
        topic = f"{topics.HEARTBEATS}/{node.get_name()}"
        self._publisher = node.create_publisher(Header, topic, qos_profile_sensor_data)
        node.create_subscription(Header, topic, self._compare, qos_profile_sensor_data)

    def beat(self) -> None:
        whole, milli = divmod(round((uptime() - self._born) * 1e3), 1000)
        self._publisher.publish(
            Header(stamp=Time(sec=whole, nanosec=milli * 10**6), frame_id=self._id)
        )

    def _compare(self, other: Header) -> None:
        lead = other.stamp.sec + other.stamp.nanosec / 1e9 - (uptime() - self._born)
        if lead > SAME_AGE or (lead > -SAME_AGE and other.frame_id < self._id):
            raise UserError(
                f"{self._node.get_fully_qualified_name()} is running already, perhaps on another "
                "computer, so this one stops. End the other, or give this one a namespace"
            )


def _declare_parameters(node: Node, changeable: tuple[str, ...], checked: bool) -> Parameters:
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
