"""The road ahead at every tick, from whichever source knows it best."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol

import numpy as np

from driver_tl_ros.learning.learner import LearnerStatus
from driver_tl_ros.road import camera
from driver_tl_ros.road.ahead import RoadAhead, RoadEstimate, RoadSource, reach, within
from driver_tl_ros.road.matching import RememberedRoad
from driver_tl_ros.road.odometer import STANDING, Odometer
from driver_tl_ros.road.path import PathRoad
from driver_tl_ros.road.recording import LinkStore, RoadRecorder
from driver_tl_ros.road.roads import Roads
from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.signals.checks.verdict import Verdict

JUDGED_AT = 1.5  # s ahead, where the sources' confidences are compared
MIN_CONFIDENCE = 0.1
# The car follows a line with a confidence of SURE or more this often, and others in proportion.
SURE, FOLLOWED = 0.8, 0.95
MARGIN = 0.05  # a source that can be no more than this much surer is not asked
MIN_LENGTH = 3.0  # m ahead: a line that ends at the car is no road ahead
# The most that each source's confidence can be, in the order in which they are asked.
CEILINGS = {RoadSource.PATH: 1.0, RoadSource.MEMORY: 1.0, RoadSource.CAMERA: camera.CONFIDENCE}
# A lane's own line is still the way back during a lane change, which differs from it a lot.
LENIENCY = {RoadSource.CAMERA: 4.0}

# Tuned on the Genesis lap against simulated passes that follow it or part from it, and checked
# for what they cost on UAH's drivers D1-D3 and on R3's scenarios 002 and 003.
TIMING = 0.4  # s by which a driver may turn earlier or later than the line
TOLERANCE = 0.04  # rad/s of yaw rate, beyond what that explains
SHARE = 0.3  # and this share of the car's own yaw rate
RECENT = 0.3  # s over which a miss is averaged
RECOVERY, QUICK_RECOVERY = 10.0, 1.0  # s in which the confidence returns; while a turn is followed
# A turn that the car does not begin shows sooner: see _TurnBegun. Tuned on UAH's drivers D1-D3,
# OpenDS's development drivers and the Genesis site drives, with exits planted in their lines.
LATE = 0.1  # s that the driver is given to begin it, besides the estimate's blur
TREND = 1.5  # s: a change of the yaw rate is measured from its average over this time
QUIET, NOISY = 0.003, 0.01  # rad/s: the least noise of such a change, and a usual limit
OUTLIER = 2.5  # times the variance, above which a miss is no noise
NOISE_TICKS = 200  # over which that noise is measured
LINES = 0.2  # share of the car's yaw rate that adds to the noise, as lines through a bend differ
NOT_BEGUN = 0.04  # the odds before any evidence
FOLLOWING = -0.3  # the log-likelihood ratio below which the car is seen to follow a turn
# On gentle bends no miss is large, so the car must also be seen to take its share of the line's
# turns. Tuned on UAH's drivers D1-D3, with their own roads and with wrong ones.
BAND = (1.0, 30.0)  # s: changes of the yaw rate between these two are compared
SHARE_MEMORY = 60.0  # s
FAINT = 0.003  # rad/s: smaller turns of the line are no evidence
TAKEN = (0.2, 0.6)  # the shares at which its confidence is gone, and whole

_TIMES = np.append(TIMING * np.array([-1.5, -0.5, 0.0, 0.5, 1.5]), [-LATE - 0.1, -LATE + 0.1])


class RoadEstimator(Protocol):
    def estimate(self, state: State) -> RoadEstimate | None:
        """The same object until it has a better one. It is not asked at every tick."""

    def restart(self) -> None:
        """The odometer has begun a new stretch."""


class RoadTracker:
    """`roads` were driven before this run. Without RoadSource.MEMORY, none is used or recorded."""

    def __init__(
        self, roads: Roads | None = None, sources: Collection[RoadSource] = tuple(RoadSource)
    ) -> None:
        self.paused = False  # what is driven meanwhile is used, but is left out of `driven`
        self._odometer = Odometer()
        self._used = sources
        self._remembers = RoadSource.MEMORY in sources
        self._start(roads or Roads())

    def update(self, state: State, verdict: Verdict | None = None) -> RoadAhead | None:
        """Call it on every state, rejected ones too. With no `verdict`, all are believed."""
        odometer = self._odometer
        rejected = verdict is not None and verdict.rejected
        if rejected or not odometer.continues(state):
            if self._remembers:
                self._recorder.end_pass(state.time, rejected)
            for _, _, estimator, _ in self._sources:
                estimator.restart()
            if rejected:
                odometer.interrupt(state.time)
                return None
        odometer.advance(state)
        if self._remembers:
            self._recorder.update(verdict.believed_until if verdict else state.time, self.paused)
        return self._best(state) if state.speed > -STANDING else None

    def driven(self) -> Roads:
        """What this run has recorded, without the roads that it was given."""
        return self._recorder.driven()

    def with_problems(self, status: LearnerStatus) -> LearnerStatus:
        """`status`, with what the user should know about the roads."""
        if not (kilometres := self._memory.same_recording.kilometres):
            return status
        note = (
            f"{kilometres:.1f} km of the remembered roads came from this same recording, and were "
            "left out so that it does not see its own future"
        )
        return replace(status, notes=(*status.notes, note))

    def close(self) -> str:
        """Save, if this tracker keeps a file. Returns why that failed, if it did."""
        return ""

    def _start(self, roads: Roads) -> None:
        """With these roads, and none of this run's own."""
        odometer, store = self._odometer, LinkStore(roads)
        self._recorder = RoadRecorder(store, odometer)
        self._memory = RememberedRoad(store, odometer)
        estimators: dict[RoadSource, RoadEstimator] = {
            RoadSource.PATH: PathRoad(odometer),
            RoadSource.MEMORY: self._memory,
            RoadSource.CAMERA: camera.CameraRoad(odometer),
        }
        self._sources = [
            (source, ceiling, estimators[source], Agreement(odometer, LENIENCY.get(source, 1.0)))
            for source, ceiling in CEILINGS.items()
            if source in self._used
        ]

    def _best(self, state: State) -> RoadAhead | None:
        here = self._odometer.distance
        there = here + JUDGED_AT * self._odometer.speed
        best, best_score = None, MIN_CONFIDENCE
        for source, ceiling, estimator, agreement in self._sources:
            if best_score >= (1 - MARGIN) * ceiling:
                break
            estimate = estimator.estimate(state)
            if estimate is None or estimate.distance[-1] < here + MIN_LENGTH:
                continue
            factor = agreement.update(estimate, state)
            score = factor * float(np.interp(there, estimate.distance, estimate.confidence))
            if score > best_score:
                best, best_score = (source, agreement, factor), score
        if best is None:
            return None
        source, agreement, factor = best
        assert agreement.estimate is not None
        distance, heading, confidence, passes, _ = agreement.estimate
        turn, leaving = heading - agreement.heading, 1 - FOLLOWED * min(best_score / SURE, 1.0)
        return RoadAhead(distance - here, turn, factor * confidence, source, passes, leaving)


def learn(states: Iterable[State]) -> Roads:
    """The roads of one drive whose signals are all believed."""
    tracker = RoadTracker(sources=[RoadSource.MEMORY])
    for state in states:
        tracker.update(state)
    return tracker.driven()


class _ShareTaken:
    """The regression of the car's yaw rate on the line's, over the last minute."""

    def __init__(self) -> None:
        self._fast = self._slow = 0j  # real: the line's yaw rate; imaginary: the car's
        self._product = self._square = 0.0
        self.share = 1.0

    def update(self, line: float, own: float) -> None:
        rates = complex(line, own)
        self._fast += PERIOD / BAND[0] * (rates - self._fast)
        self._slow += PERIOD / BAND[1] * (rates - self._slow)
        change = self._fast - self._slow
        self._product += PERIOD / SHARE_MEMORY * (change.real * change.imag - self._product)
        self._square += PERIOD / SHARE_MEMORY * (change.real**2 - self._square)
        self.share = (self._product + FAINT**2) / (self._square + FAINT**2)


class _TurnBegun:
    """A likelihood-ratio test: has the car's yaw rate changed as the line's has, or not at all?"""

    def __init__(self, leniency: float) -> None:
        self._leniency = leniency
        self._noise, self._ticks = NOISY**2 / 2, 10  # as if these ticks had shown that variance
        self._trends: tuple[float, float] | None = None

    def restart(self) -> None:
        self._trends = None

    def update(self, line: float, own: float) -> float:
        """The log-likelihood ratio that it has not. `line` is the line's yaw rate a moment ago."""
        line_trend, own_trend = self._trends or (line, own)
        asked, done = line - line_trend, own - own_trend
        self._trends = line_trend + PERIOD / TREND * asked, own_trend + PERIOD / TREND * done
        # A noisy gyro would fail the test by chance every few seconds, so it counts for still less.
        noise = QUIET**2 + self._noise + 3 * max(self._noise - NOISY**2, 0.0)
        variance = self._leniency**2 * noise + (LINES * own) ** 2
        self._ticks = min(self._ticks + 1, NOISE_TICKS)
        limit = max(NOISY**2, OUTLIER * self._noise)
        self._noise += (min((asked - done) ** 2, limit) - self._noise) / self._ticks
        return (asked * asked - 2 * max(asked * done, 0.0)) / (2 * variance)


class Agreement:
    """Whether the car turns as one source said that the road would.

    It also gives each of that source's estimates the stretch behind the car that it lacks.
    """

    def __init__(self, odometer: Odometer, leniency: float) -> None:
        self._odometer, self._leniency = odometer, leniency
        self._given: RoadEstimate | None = None
        self._time = -math.inf
        self._miss = 0.0  # rad/s
        self._factor, self._taken, self._begun = 1.0, _ShareTaken(), _TurnBegun(leniency)
        self.estimate: RoadEstimate | None = None
        self.heading = 0.0  # the estimate's, at the car

    def update(self, estimate: RoadEstimate, state: State) -> float:
        """From 0 to 1: the factor on the estimate's own confidence."""
        odometer, line = self._odometer, self.estimate
        if line is None or not 0 < state.time - self._time < 1.5 * PERIOD:
            line, self._miss, self._factor = estimate, 0.0, 1.0
            self._begun.restart()
        elif estimate is not self._given:
            line = _continued(line, estimate, odometer)
        self.estimate, self._given, self._time = line, estimate, state.time
        places = odometer.distance + odometer.speed * _TIMES
        places[-2:] -= line.blur
        a, b, self.heading, c, d, early, late = np.interp(
            places, line.distance, line.heading
        ).tolist()
        if odometer.speed and not math.isnan(state.yaw_rate):
            own, turns = odometer.yaw_rate * TIMING, (b - a, c - b, d - c)
            miss = (own - min(max(own, min(turns)), max(turns))) / TIMING
            self._miss += PERIOD / RECENT * (miss - self._miss)
            self._taken.update((c - b) / TIMING, odometer.yaw_rate)
            tolerance = self._leniency * TOLERANCE + SHARE * abs(odometer.yaw_rate)
            log_ratio = 0.0
            if places[-2] >= line.distance[0]:  # or else the line has only just begun
                log_ratio = self._begun.update((late - early) / 0.2, odometer.yaw_rate)
            begun = (1 + NOT_BEGUN) / (1 + NOT_BEGUN * math.exp(min(max(log_ratio, 0.0), 30.0)))
            recovery = QUICK_RECOVERY if log_ratio < FOLLOWING else RECOVERY
            agrees = begun * within(self._miss, tolerance)
            self._factor = min(agrees, self._factor + PERIOD / recovery)
        taken = (self._leniency * self._taken.share - TAKEN[0]) / (TAKEN[1] - TAKEN[0])
        return self._factor * min(max(taken, 0.0), 1.0)


def _continued(last: RoadEstimate, new: RoadEstimate, odometer: Odometer) -> RoadEstimate:
    """`new`, led into by the end of `last` if it starts too near the car."""
    start, joint = odometer.distance - reach(odometer.speed)[0], float(new.distance[0])
    if joint <= start + 0.1 * odometer.speed:
        return new
    low, high = last.distance.searchsorted((start, joint - 0.2))
    kept = slice(max(low - 1, 0), high)
    shift = new.heading[0] - np.interp(joint, last.distance, last.heading)
    return RoadEstimate(
        np.concatenate((last.distance[kept], new.distance)),
        np.concatenate((last.heading[kept] + shift, new.heading)),
        np.concatenate((last.confidence[kept], new.confidence)),
        new.passes,
        new.blur,
    )
