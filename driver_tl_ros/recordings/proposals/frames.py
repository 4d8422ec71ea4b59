"""Settings for the signals in CAN frames, from a DBC file and the frames themselves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.decoding import decoder, unpack
from driver_tl_ros.recordings.can_logs.log import CanFrame, CanLog, bus_name
from driver_tl_ros.recordings.proposals.motion import find_speed, find_turning, in_si
from driver_tl_ros.recordings.proposals.names import ROLES, may_be, stated_unit
from driver_tl_ros.recordings.proposals.series import TICKS, Proposal, Series, on_grid
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import RATE, Array, Navigation
from driver_tl_ros.signals.messages.can import frame_filter, signal_reader
from driver_tl_ros.signals.messages.catalog import CAN
from driver_tl_ros.signals.messages.dbc import (
    ID_MASK,
    has_one_sign,
    load_dbc,
    named_codes,
    sign_signals,
)
from driver_tl_ros.signals.roles import NO_TOPIC

MIN_BITS = 7  # of a measurement


class FrameSurvey:
    """The last frame of each bus and id in each tick, decoded on demand."""

    def __init__(self, log: Bag | CanLog, ids: Collection[int]) -> None:
        self.start, self.ticks = 0.0, 0
        self.frames: dict[tuple[str, int], dict[int, bytes]] = defaultdict(dict)
        for frame in log.frames(ids) if isinstance(log, CanLog) else _bag_frames(log, ids):
            self.start = self.start if self.ticks else frame.time
            if (tick := int((frame.time - self.start) * RATE)) >= TICKS:
                break
            self.ticks = max(self.ticks, tick + 1)
            self.frames[bus_name(frame.bus), frame.id][tick] = bytes(frame.data)

    def values(self, bus: str, message: Any, signal: Any) -> Array:
        frames = self.frames[bus, message.frame_id]
        values = np.array(list(map(signal_reader(message, signal), frames.values())), float)
        if signal.length >= MIN_BITS:
            values[np.isin(values, list(named_codes(signal)))] = np.nan
        return on_grid(np.array(list(frames)) / RATE, values, 1e-6, self.ticks)

    def readings(self, bus: str, message: Any, signal: Any, role: str) -> Iterator[Series]:
        """It by itself, with its fraction, or with each bit that may be its sign."""
        values = self.values(bus, message, signal)
        series = Series((f"{message.name}.{signal.name}",), signal.unit or "", values, bus=bus)
        if role == "speed":
            yield series
        elif has_one_sign(signal):
            for name in sign_signals(message):
                bit = self.values(bus, message, message.get_signal_by_name(name.partition(".")[2]))
                if _is_sign(values, bit):
                    yield series._replace(values=values * (1 - 2 * bit), sign_signal=name)
        else:
            for other in message.signals:
                span = abs(other.scale) * 2**other.length
                if other.unit == signal.unit and 0.9 < span / abs(signal.scale) < 1.2:
                    summed = values + self.values(bus, message, other)
                    if _roughness(summed) < _roughness(values):
                        names = (*series.names, f"{message.name}.{other.name}")
                        series = series._replace(names=names, values=summed)
            yield series


def from_frames(log: Bag | CanLog, inputs: Inputs) -> list[Proposal]:
    """For the roles that have no signals yet. A navigation unit gives speed and yaw rate itself."""
    navigation = _navigation(log, inputs)
    roles = ROLES[:1] if navigation else ROLES
    unset = [
        role
        for role in roles
        if not getattr(inputs, role).signals and getattr(inputs, role).topic.lower() != NO_TOPIC
    ]
    if not {"steering", "speed"} & set(unset):
        return []
    dbc = load_dbc(inputs.steering.dbc)
    possible = [
        (role, name, number)
        for name, number, length, unit in dbc.outline()
        for role in roles
        if length >= MIN_BITS and may_be(role, name, unit)
    ]
    survey = FrameSurvey(log, {number for _, _, number in possible})
    buses = sorted({bus for bus, _ in survey.frames})
    candidates: dict[str, list[Series]] = defaultdict(list)
    for role, name, number in possible:
        for bus in (bus for bus in buses if (bus, number) in survey.frames):
            with suppress(UserError):  # a message that does not parse is no candidate
                candidates[role] += survey.readings(bus, *dbc.find(name, ""), role)
    if navigation:
        speed, rate = _by_navigation(navigation, survey)
        found = find_turning(candidates, speed, rate)
    elif best := find_speed(candidates["speed"], None, "km/h"):
        found = find_turning(candidates, in_si(best), None) | {"speed": best}
    else:
        found = find_turning(candidates, np.full(survey.ticks, np.nan), None)
    proposals = []
    for role in (role for role in unset if role in found):
        series, unit, reason = found[role]
        values: dict[str, Any] = {"signals": list(series.names)}
        values |= {"sign_signal": series.sign_signal} if series.sign_signal else {}
        values |= {"topic": series.bus} if len(buses) > 1 else {}
        if not stated_unit(role, series.unit) and getattr(inputs, role).unit == "auto":
            values["unit"] = unit
        proposals.append(Proposal({f"{role}.{k}": value for k, value in values.items()}, reason))
    return proposals


def _is_sign(size: Array, bit: Array) -> bool:
    """A sign changes only while the size is small."""
    flips = np.abs(np.diff(bit)) == 1
    at_flips = np.minimum(size[1:], size[:-1])[flips]
    return bool(flips.any() and np.nanmean(at_flips) < 0.7 * np.nanmean(size))


def _roughness(values: Array) -> float:
    return float(np.nansum(np.diff(values, 2) ** 2))


def _navigation(log: Bag | CanLog, inputs: Inputs) -> Recording | None:
    with suppress(UserError):
        recording = Recording(log, inputs, ["navigation"])
        return None if "speed" in recording.assignment.chosen else recording
    return None


def _by_navigation(recording: Recording, survey: FrameSurvey) -> tuple[Array, Array]:
    rows = [(survey.start, np.nan, np.nan)]
    for received, sample in recording.samples():
        if received > survey.start + survey.ticks / RATE:
            break
        if isinstance(sample, Navigation):
            rows.append((received, sample.speed, sample.yaw_rate))
    times, speeds, rates = np.array(rows).T
    ends = survey.start + 1 / RATE, survey.ticks  # the survey holds each tick's last frame
    return on_grid(times, speeds, *ends), on_grid(times, rates, *ends)


def _bag_frames(bag: Bag, ids: Collection[int]) -> Iterator[CanFrame]:
    routes = {
        name: (frame_filter(ids, topic.encoding == "ros1"), decoder(name, topic))
        for name, topic in bag.topics.items()
        if topic.msgtype in CAN
    }
    for name, nanoseconds, data in bag.messages(routes):
        wanted, decode = routes[name]
        with suppress(Exception):  # decoders meet damaged bytes with errors of every kind
            data = unpack(data)
            if nanoseconds / 1e9 >= bag.start and wanted(data) and not (m := decode(data)).is_error:
                yield CanFrame(nanoseconds / 1e9, name, m.id & ID_MASK, m.is_extended, m.data)
