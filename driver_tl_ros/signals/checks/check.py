"""The one place that decides, at every tick, whether the signals can be believed."""

from __future__ import annotations

import math

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import PERIOD, RATE, State, Steering
from driver_tl_ros.signals.checks.comparison import Comparison
from driver_tl_ros.signals.checks.conventions import ConventionWatch, Finding
from driver_tl_ros.signals.checks.frozen import FrozenWatch
from driver_tl_ros.signals.checks.gyro import ABSURD, MAX_GRIP, GyroWatch
from driver_tl_ros.signals.checks.jumps import JumpFinder, JumpWatch
from driver_tl_ros.signals.checks.lag import LATEST, LagWatch
from driver_tl_ros.signals.checks.shapes import RampWatch, SignWatch
from driver_tl_ros.signals.checks.track import TrackWatch
from driver_tl_ros.signals.checks.turning import Evidence
from driver_tl_ros.signals.checks.verdict import Belief, Fault, Verdict
from driver_tl_ros.signals.messages.steering import REACH

NOTICE = 2.0  # s that a fault may take to show
CALM = 15  # ticks that must fit well before the time up to them is vouched for
LOCK = 0.8  # rad at the tyre, beyond any car's full lock
RELEARN = 60.0  # s of contradicting the learnt response while agreeing in sign and scale
# Where heading and track turn opposite ways, steering sides with the one that is right.
SOUND: dict[Finding | None, str] = {Finding.AGREES: "heading", Finding.MIRRORED: "track"}
WAITING = Verdict().reason
NO_YAW_RATE = "there is no yaw rate to confirm the sign and unit of steering"
AGREES = "steering agrees with the yaw rate"


class SignalCheck:
    """`inputs` are the user's own settings, and `unit` is the converter's `steering_unit`.

    A remedy gives the value to set, which depends on both.
    """

    def __init__(self, inputs: Inputs, unit: str = "") -> None:
        self.verdict = Verdict()
        self._lock = LOCK * inputs.steering.ratio
        self._reach = max(REACH, inputs.steering.ratio)
        self._comparison = Comparison(inputs)
        # The car's, from the ticks that were believed. It moves smoothly to each new estimate.
        self.response = self._comparison.filter.response
        self._conventions = ConventionWatch(inputs, unit)
        self._track, self._gyro = TrackWatch(inputs.navigation), GyroWatch()
        self._lag, self._signs, self._ramps = LagWatch(inputs), SignWatch(), RampWatch()
        self._finder = JumpFinder()
        self._jumps, self._frozen = JumpWatch(), FrozenWatch()
        self._confirmed = False  # at some time
        self._last: State | None = None
        self._jumped = self._doubted = self._until = -math.inf
        self._sound_until = -math.inf  # like `believed_until`, but for sign and scale
        self._passing = False  # the fault is of a kind that comes and goes
        self._ahead = 0.0  # positive while the track goes the way that the speed says

    @property
    def evidence(self) -> Evidence:
        """For the latest finding on the sign and scale of steering."""
        return self._conventions.evidence

    def update(self, state: State) -> Verdict:
        last = self._last
        if last is None or state.time <= last.time:
            self._jumps, self._frozen = JumpWatch(), FrozenWatch()
            self._jumped = self._doubted = state.time
            self._until = self._sound_until = -math.inf
            last = state
        self._last = state
        turns = not math.isnan(state.yaw_rate)
        gyro = self._gyro.update(state) if turns else None
        navigation = self._track_fault(state, last) if turns else None
        comparable = turns and not navigation and self._ahead >= 0
        steering = self._steering(state, last, comparable, gyro is None)
        # If steering fits the yaw rate, it is the heading that is being corrected, as at a start.
        doubtful = steering or self._comparison.misfit > 0.5 or self.verdict.rejected
        if gyro is ABSURD or doubtful:
            navigation = navigation or gyro
        fault = navigation or steering
        self._ramps.update(state.angle, self._finder.resolution)
        if not fault and self.verdict.findings and not self._ramps.reason:
            fault = Fault("steering was interpolated until now")  # so that its rows are dropped
        if fault:
            if self._confirmed and not self.verdict.rejected:
                self._conventions.forget()
            # A wrong convention has been there since steering was last confirmed, if it ever was.
            since = self._sound_until if self._passing and not navigation else self._until
            self.verdict = Verdict(Belief.REJECTED, *fault, self._until, since)
        elif reason := self._ramps.reason:
            self.verdict = Verdict(reason=reason, believed_until=self._until, findings=(reason,))
        else:
            self.verdict = self._believe(state, turns)
        return self.verdict

    def _believe(self, state: State, turns: bool) -> Verdict:
        comparison, moved = self._comparison, self._frozen.since
        if comparison.calm >= CALM:
            self._sound_until = max(self._sound_until, moved - NOTICE)
            if self._confirmed or not turns:
                self._until = self._sound_until
        if not turns:
            return Verdict(reason=NO_YAW_RATE, believed_until=self._until)
        if not self._confirmed:
            if self._conventions.finding is not Finding.AGREES:
                return Verdict(reason=WAITING, believed_until=self._until)
            self._confirmed = True
            comparison.restart(self.evidence)
        elif state.time - moved < NOTICE:
            comparison.learn()
        self.response = self.response.towards(comparison.filter.response)
        return Verdict(Belief.CONFIRMED, AGREES, "", (), self._until)

    def _track_fault(self, state: State, last: State) -> Fault | None:
        track = self._track
        if not abs(state.x) + abs(state.y) > 0:  # zero or NaN: steering can do without a position
            self._ahead = 0.0
            return None
        # Some units give speed without a sign, which would make reversing look mirrored.
        along = (state.x - last.x) * math.cos(state.yaw) + (state.y - last.y) * math.sin(state.yaw)
        self._ahead = 0.7 * self._ahead + max(-1.0, min(along * state.speed, 1.0))
        track.sound = SOUND.get(self._conventions.finding, "")
        track.add(state.time, state.x, state.y, state.yaw, state.speed)
        return track.fault

    def _steering(
        self, state: State, last: State, comparable: bool, gyro_sound: bool
    ) -> Fault | None:
        comparison, time, lag = self._comparison, state.time, self._lag.lag
        comparison.update(state, comparable, self._confirmed, lag)
        jumps = self._finder.find(state.readings or (Steering(time, state.angle),))
        if jumps or not state.continuous:
            self._jumped = time
        seconds = PERIOD * (LATEST if lag is None else lag)
        frozen = self._frozen.update(
            state, comparison, self._finder.resolution, self._confirmed, seconds
        )
        held = self._frozen.since <= self._jumped + 1.5 * PERIOD
        jumped = self._jumps.update(time, jumps, comparison.residual, held or not comparison.calm)
        # Until steering is confirmed, its jumps may be ordinary steps in the wrong unit.
        code = held and self._jumps.largest > (0.0 if self._confirmed else self._lock / 2)
        stuck = bool(frozen or code)
        # While the heading may be mirrored, steering is the evidence that settles it.
        evident = (comparable and gyro_sound) or (self._track.handedness < 0 and state.speed > 0)
        self._conventions.update(state, evident and not stuck)
        implied = math.nan if stuck or jumps or not gyro_sound else comparison.implied
        self._lag.update(last.angle, implied)
        unsigned = self._signs.update(last.angle, implied, comparison.gyro_error)
        contradiction = comparison.contradiction()
        if stuck or self._jumps.returned:
            comparison.doubt = 0.0  # these faults show their own end
        if comparison.agreed >= RATE:
            self._conventions.acquit()
        if stuck or not (contradiction or jumped):
            self._doubted = time
        elif time - self._doubted > RELEARN and self._conventions.finding is Finding.AGREES:
            self._doubted = time
            comparison.restart(self.evidence)
        standing = unsigned or self._lag.fault or self._conventions.fault(self._signs.two_sided)
        self._passing = not standing
        return standing or self._out_of_reach(state, held) or frozen or jumped or contradiction

    def _out_of_reach(self, state: State, held: bool) -> Fault | None:
        size, speed = abs(state.angle), state.speed
        gripping = size * speed * speed <= MAX_GRIP * self.response.per_curvature(speed)
        if gripping and size <= (self._lock if held else self._reach):
            return None
        reason = f"steering is at {math.degrees(state.angle):.0f} degrees, beyond any wheel"
        if size > self._reach and not held:
            return self._conventions.wrong_scale(reason, math.degrees(1))
        return Fault(f"{reason} at this speed: a code for 'invalid', or the wrong unit")
