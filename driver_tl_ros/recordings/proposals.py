"""The settings that a recording suggests: its columns or CAN signals, and their units."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.decoding import decoder, unpack
from driver_tl_ros.recordings.can_logs import CanFrame, CanLog, bus_name
from driver_tl_ros.recordings.columns import Column, ColumnFile
from driver_tl_ros.recordings.kinds import Log
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.recordings.series import (
    SAME_HEADING,
    SAME_SPEED,
    TICKS,
    PositionTrack,
    Series,
    correlation,
    on_grid,
    peak,
    speed_misfit,
    survey,
)
from driver_tl_ros.recordings.signal_search import (
    FASTEST,
    GRIP,
    QUANTITIES,
    Found,
    UnitEvidence,
    find_speed,
    find_turning,
    in_si,
    is_at_tyre,
    may_be,
    stated_unit,
)
from driver_tl_ros.samples import RATE, Array, Navigation
from driver_tl_ros.signals.messages.can import (
    ID_MASK,
    Dbc,
    frame_filter,
    has_one_sign,
    load_dbc,
    named_codes,
    sign_signals,
)
from driver_tl_ros.signals.messages.catalog import CAN
from driver_tl_ros.signals.roles import NO_TOPIC

MIN_BITS = 7  # of a measurement
SAME_TURNING = 0.6  # the least correlation of a signal with the track, to tell its sign
MAX_POSITIONS = 12  # pairs of columns that are tried
# The words that tell a position's two columns apart, and its `navigation.position`.
# Simulators with y up have the ground in x and z.
AXES = (
    ("lat|latitude", "lon|lng|long|longitude", "auto"),
    ("east|easting", "north|northing", "metres"),
    ("x", "y", "metres"),
    ("x", "z", "metres"),
)
NO_POSITION = re.compile(
    r"acc|vel|speed|rate|rot|gyro|angular|orient|force|std|err|cov|mag|(^|_)g(_|$)"
)
HEADING = re.compile(r"(\w*_)?(heading|course|bearing|azimuth|yaw|psi|hdg)(_angle)?")
HEADING_UNITS = ("compass_deg", "compass_rad", "east_deg", "east_rad")


class Proposal(NamedTuple):
    """Settings, with the reason that goes beside them in the parameter file."""

    values: dict[str, Any]
    reason: str
    role: str = ""  # of a signal that was found
    basis: UnitEvidence = UnitEvidence.CERTAIN  # of that signal's unit


class Position(NamedTuple):
    kind: str  # as `navigation.position`
    fields: list[str]
    track: PositionTrack


def propose(log: Log, inputs: Inputs) -> Iterable[Proposal]:
    """For what the user has not set."""
    if isinstance(log, ColumnFile):
        return _from_columns(log, inputs)
    frames = not isinstance(log, Bag) or any(each.msgtype in CAN for each in log.topics.values())
    return _from_frames(log, inputs) if frames and inputs.steering.dbc else ()


def _signal(role: str, found: Found, inputs: Inputs, where: dict[str, Any]) -> Proposal:
    """`where` holds the role's settings that name the signal."""
    given = getattr(inputs, role).unit != "auto"
    at_tyre = role == "steering" and is_at_tyre(found.series)
    if role == "speed":  # the signal check goes on testing its unit unless a setting states it
        needed = found.basis is not UnitEvidence.CONVENTION or "signals" in where
    else:
        needed = at_tyre or not stated_unit(role, found.series.unit)
    if needed and not given:
        where = where | {"unit": "tyre_" * at_tyre + found.unit}
    values = {f"{role}.{name}": value for name, value in where.items()}
    return Proposal(values, found.reason, role, UnitEvidence.CERTAIN if given else found.basis)


def _given_unit(role: str, inputs: Inputs) -> str:
    """As the settings state it, without `wheel_` or `tyre_`."""
    return stated_unit(role, getattr(inputs, role).unit.rpartition("_")[2])


def _from_columns(table: ColumnFile, inputs: Inputs) -> Iterator[Proposal]:
    time = table.time_column(inputs.table)
    columns = [each for each in table.columns if not time or each.name != time.name]
    possible = {role: _possible(table, columns, role, inputs) for role in QUANTITIES}
    pairs = _position_columns(table, inputs)
    headings = [each.name for each in columns if pairs and HEADING.fullmatch(each.stem)]
    wanted = [each.name for role in possible for each in possible[role]] + headings
    wanted += [name for _, *names in pairs for name in names]
    if not (values := survey(table, list(dict.fromkeys(wanted)), inputs.table)):
        return
    candidates = {
        role: [Series((c.name,), _given_unit(role, inputs) or c.unit, values[c.name]) for c in each]
        for role, each in possible.items()
    }
    positions = [
        Position(kind, [a, b], PositionTrack(kind, values[a], values[b])) for kind, a, b in pairs
    ]
    positions = [each for each in positions if np.isfinite(each.track.speed).any()]
    position, speed = _position_and_speed(positions, candidates["speed"])
    speeds = in_si("speed", speed) if speed else np.full(len(values[wanted[0]]), np.nan)
    found = find_turning(candidates, speeds, position.track.turn_rate if position else None)
    if speed:
        found["speed"] = _with_checked_unit(speed, found)
    for role, each in found.items():
        if (settings := getattr(inputs, role)).topic.lower() != NO_TOPIC:
            where = {} if settings.field else {"field": each.series.names[0]}
            yield _signal(role, each, inputs, where)
    if "yaw_rate" not in found and table.find("yaw_rate") and not inputs.yaw_rate.named:
        yield Proposal({"yaw_rate.topic": NO_TOPIC}, "the column never changes")
    if positions and not inputs.navigation.position_fields:
        position, proposal = _oriented(position, positions[0], found.get("yaw_rate"), values)
        yield proposal
    if position and headings and not inputs.navigation.heading_field:
        yield _heading({name: values[name] for name in headings}, position.track)
    yield from _mirrored(found, position, inputs)


def _oriented(
    chosen: Position | None, first: Position, rate: Found | None, values: dict[str, Array]
) -> tuple[Position | None, Proposal]:
    """With y up, north is -z in right-handed axes, and z in others. Only a yaw rate tells which."""
    setting, reason = "navigation.position_fields", "the track agrees with the speed"
    if not chosen:
        reason = f"the track in {' and '.join(first.fields)} does not agree with the speed"
        return None, Proposal({setting: [NO_TOPIC]}, reason)
    if chosen.kind == "auto":
        return chosen, Proposal({setting: chosen.fields}, reason)
    east, north = chosen.fields
    if re.search(r"(?i)z(?![a-z])", north):
        if not rate:
            reason = f"without a yaw rate, north may be {north} or -{north}"
            return None, Proposal({setting: [NO_TOPIC]}, reason)
        if correlation(rate.series.values, chosen.track.turn_rate) < SAME_TURNING:
            mirrored = PositionTrack("metres", values[east], -values[north])
            chosen = Position("metres", [east, f"-{north}"], mirrored)
    settings = {setting: chosen.fields, "navigation.position": "metres"}
    return chosen, Proposal(settings, f"{reason}; they are taken as east and north")


def _mirrored(
    found: dict[str, Found], position: Position | None, inputs: Inputs
) -> Iterator[Proposal]:
    """The signals that are positive to the right."""
    for role, setting in ("yaw_rate", "scale"), ("steering", "sign"):
        if role not in found or getattr(getattr(inputs, role), setting) != 1:
            continue
        series, mirror = found[role].series, {f"{role}.{setting}": -1.0}
        turning = correlation(series.values, position.track.turn_rate) if position else 0.0
        if turning < -SAME_TURNING:
            yield Proposal(mirror, "it is positive where the track turns right")
        elif turning < SAME_TURNING and role == "yaw_rate" and "down" in series.names[0].lower():
            yield Proposal(mirror, "its axis points down")


def _possible(table: ColumnFile, columns: list[Column], role: str, inputs: Inputs) -> list[Column]:
    if field := getattr(inputs, role).field:
        return table.find(field)
    return [each for each in columns if each.stem == role or may_be(role, each.name, each.unit)]


def _with_checked_unit(speed: Found, turning: dict[str, Found]) -> Found:
    """A speed with no stated unit is taken as m/s only if the other signals bear that out.

    They do not if they are in degrees without saying so, or if no car could then turn so fast.
    """
    if speed.basis is UnitEvidence.CERTAIN:
        return speed
    if speed.series.names[0].lower() == "speed":
        bare = [each for each in turning.values() if not each.series.unit]
        if any("deg" in each.unit for each in bare):
            return speed._replace(basis=UnitEvidence.GUESS)
        if any(each.series.names[0].lower() == "steering" for each in bare):
            speed = speed._replace(unit="m/s", basis=UnitEvidence.CONVENTION)
    speeds, rate = in_si("speed", speed), turning.get("yaw_rate")
    sideways = peak(speeds * in_si("yaw_rate", rate)) if rate else 0.0
    too_fast = peak(speeds) > FASTEST or sideways > 1.5 * GRIP
    return speed._replace(basis=UnitEvidence.GUESS) if too_fast else speed


def _position_columns(table: ColumnFile, inputs: Inputs) -> list[tuple[str, str, str]]:
    """Each pair of columns whose names differ only in the axis, with its `navigation.position`."""
    settings = inputs.navigation
    if settings.position_fields or settings.position == "reckoned":
        given = [each.name for name in settings.position_fields for each in table.find(name)]
        plain = len(given) == 2 and not any(name[0] == "-" for name in settings.position_fields)
        return [(settings.position, given[0], given[1])] if plain else []

    def by_rest(axis: str) -> dict[str, str]:
        """The first column with this axis in its name, for each rest of a name, as `gps_*`."""
        word = rf"(?:(?<![a-z])|(?<=pos)|(?<=position)|(?<=gps))({axis})(?![a-z])"
        rests = ((re.subn(word, "*", each.stem), each.name) for each in reversed(table.columns))
        return {
            rest: name for (rest, found), name in rests if found and not NO_POSITION.search(rest)
        }

    pairs = []
    for first, second, kind in AXES:
        ones, others = by_rest(first), by_rest(second)
        pairs += [
            (kind, ones[rest], others[rest]) for rest in sorted(ones.keys() & others, key=len)
        ]
    return pairs[:MAX_POSITIONS]


def _position_and_speed(
    positions: list[Position], speeds: list[Series]
) -> tuple[Position | None, Found | None]:
    """The track and the speed that agree best; or else a speed alone."""
    agreeing = []
    for position in positions:
        if speed := find_speed(speeds, position.track.speed):
            # A track in degrees has a known scale, so a misfit may be the speed's unit.
            if position.kind == "metres":
                misfit = speed_misfit(position.track.speed, in_si("speed", speed))
            else:
                misfit = position.track.misfit_in_any_unit(speed.series.values)
            if misfit < SAME_SPEED:
                agreeing.append(((position.kind == "metres", round(misfit, 2)), position, speed))
    if not agreeing:
        return None, find_speed(speeds, None)
    return min(agreeing, key=lambda each: each[0])[1:]


def _heading(headings: dict[str, Array], track: PositionTrack) -> Proposal:
    """The column and the unit with which the car points where it goes."""
    fits = {
        (name, unit): fit
        for name, values in headings.items()
        for unit in HEADING_UNITS
        if (fit := track.heading_fit(values, unit)) > SAME_HEADING
    }
    if not fits:
        return Proposal({"navigation.heading_field": NO_TOPIC}, "no heading fits the track")
    name, unit = max(fits, key=lambda each: fits[each])
    chosen = {"navigation.heading_field": name, "navigation.heading_unit": unit}
    return Proposal(chosen, "it points along the track")


class FrameSurvey:
    """The last frame of each bus and id in each tick, decoded on demand."""

    def __init__(self, log: Bag | CanLog, dbc: Dbc, ids: Collection[int]) -> None:
        self.start, self.ticks, self._dbc = 0.0, 0, dbc
        listed = {each: number for number in ids for each in dbc.ids_of(number)}
        # By bus and the DBC's id; then by the id as sent, since J1939 has several senders.
        self.frames: dict[tuple[str, int], dict[int, dict[int, bytes]]] = defaultdict(dict)
        for frame in log.frames(listed) if isinstance(log, CanLog) else _bag_frames(log, listed):
            self.start = self.start if self.ticks else frame.time
            if (tick := int((frame.time - self.start) * RATE)) >= TICKS:
                break
            self.ticks = max(self.ticks, tick + 1)
            senders = self.frames[bus_name(frame.bus), listed[frame.id]]
            senders.setdefault(frame.id, {})[tick] = bytes(frame.data)

    def values(self, bus: str, message: Any, signal: Any) -> Array:
        read = self._dbc.reader(message, signal)
        for frames in self.frames[bus, message.frame_id].values():
            values = np.array(list(map(read, frames.values())), float)
            if np.isfinite(values).any():
                break
        if signal.length >= MIN_BITS:
            values[np.isin(values, list(named_codes(signal)))] = np.nan
        return on_grid(np.array(list(frames)) / RATE, values, 1e-6, self.ticks)

    def readings(self, bus: str, message: Any, signal: Any, role: str) -> Iterator[Series]:
        """The ways to read a signal.

        One that is never negative goes with each bit that may be its sign. To any other, a
        signal that holds its fraction is added.
        """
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


def _from_frames(log: Bag | CanLog, inputs: Inputs) -> Iterator[Proposal]:
    """Where there is a navigation unit, only steering is looked for among the frames."""
    navigation = _navigation(log, inputs)
    roles = ["steering"] if navigation else list(QUANTITIES)
    unset = [
        role
        for role in roles
        if not getattr(inputs, role).signals and getattr(inputs, role).topic.lower() != NO_TOPIC
    ]
    if not {"steering", "speed"} & set(unset):
        return
    dbc = load_dbc(inputs.steering.dbc)
    possible = [
        (role, name, number)
        for name, number, length, unit in dbc.outline()
        for role in roles
        if length >= MIN_BITS and may_be(role, name, unit)
    ]
    survey = FrameSurvey(log, dbc, {number for _, _, number in possible})
    buses = sorted({bus for bus, _ in survey.frames})
    candidates: dict[str, list[Series]] = defaultdict(list)
    for role, name, number in possible:
        for bus in (bus for bus in buses if (bus, number) in survey.frames):
            with suppress(UserError):  # a message that does not parse is no candidate
                candidates[role] += survey.readings(bus, *dbc.find(name, ""), role)
    if navigation:
        found = find_turning(candidates, *_by_navigation(navigation, survey))
    elif speed := find_speed(candidates["speed"], None):
        found = find_turning(candidates, in_si("speed", speed), None) | {"speed": speed}
    else:
        found = find_turning(candidates, np.full(survey.ticks, np.nan), None)
    for role in (role for role in unset if role in found):
        series = found[role].series
        where: dict[str, Any] = {"signals": list(series.names)}
        where |= {"sign_signal": series.sign_signal} if series.sign_signal else {}
        where |= {"topic": series.bus} if len(buses) > 1 else {}
        yield _signal(role, found[role], inputs, where)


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
    """The navigation unit's speed and yaw rate, on the survey's ticks."""
    rows = [(survey.start, np.nan, np.nan)]
    for received, sample in recording.samples():
        if received > survey.start + survey.ticks / RATE:
            break
        if isinstance(sample, Navigation):
            rows.append((received, sample.speed, sample.yaw_rate))
    times, speeds, rates = np.array(rows).T
    grid = survey.start + 1 / RATE, survey.ticks  # the survey holds each tick's last frame
    return on_grid(times, speeds, *grid), on_grid(times, rates, *grid)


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
