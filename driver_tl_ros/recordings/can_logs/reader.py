"""A CAN log's buses, each read as a topic of frames."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.can_logs.log import CanLog, bus_name
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.can import CanSignals
from driver_tl_ros.signals.messages.catalog import CAN, MOTION
from driver_tl_ros.signals.roles import NO_TOPIC, ROLES, assign


class CanReader:
    """`inputs` are the user's, less the ROS topics and the fields, which a log does not have.

    A role's `topic` names its bus. That is needed only where several carry its frames.
    """

    def __init__(self, log: CanLog, inputs: Inputs, roles: Collection[str]) -> None:
        self._log = log
        self._buses = {bus_name(bus): bus for bus, _ in log.head}
        # Settings that name a navigation unit's topic are that unit's, and none of the log's.
        unit = "/" in inputs.navigation.topic + inputs.navigation.imu_topic
        navigation = replace((Inputs() if unit else inputs).navigation, topic=NO_TOPIC)
        groups: dict[str, Any] = {"navigation": navigation}
        for role in (*ROLES, *MOTION):
            groups.setdefault(role, self._settings(role, inputs))
        self.inputs = replace(inputs, **groups)
        self.assignment = assign(dict.fromkeys(self._buses, CAN[0]), self.inputs, roles)
        for role, choice in self.assignment.chosen.items():
            note = f"{role}: {', '.join(getattr(inputs, role).signals)} on {choice.topic}"
            self.assignment.chosen[role] = choice._replace(note=note)
        for role, part in (("steering", "steering"), ("navigation", "speed")):
            if role in self.assignment.missing and not getattr(inputs, part).signals:
                self.assignment.missing[role] = (
                    f"a CAN log needs steering.dbc and {part}.signals. `driver-tl inspect FILE -p "
                    "steering.dbc:=CAR.dbc` finds the signals, if the DBC is this car's"
                )

    @property
    def span(self) -> tuple[float, float]:
        return self._log.extent[:2]

    def converted(self, converter: Converter) -> Iterator[tuple[float, Sample]]:
        routes = {
            (self._buses[topic], number): handler
            for topic in converter.handlers
            for number, handler in converter.frame_handlers(topic).items()
        }
        for frame in self._log.frames({number for _, number in routes}):
            if handler := routes.get(frame[1:3]):
                time = frame[0]
                for sample in handler(frame, time):
                    yield time, sample

    def _settings(self, role: str, inputs: Inputs) -> Any:
        settings = getattr(inputs, role)
        if not getattr(settings, "signals", ()):
            return replace(settings, topic=NO_TOPIC)
        topic = "" if settings.topic.startswith("/") else settings.topic
        if not topic:
            can = CanSignals(role, settings.dbc or inputs.steering.dbc, settings.signals[:1])
            buses = [bus_name(bus) for bus, number in self._log.head if number in can.ids]
            topic = buses[0] if len(buses) == 1 else ""
        cleared: dict[str, Any] = {"fields": ()} if role == "road" else {"field": ""}
        return replace(settings, topic=topic, stamp="receive", **cleared)
