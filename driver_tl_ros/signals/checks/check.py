"""The one place that decides, at every tick, whether the signals can be believed.

`motion` and `track` test the navigation. If that is sound, `wheel` tests the steering readings by
themselves, `response` holds each against the car's turning, and `conventions` correlates the two
over many seconds. A fault of the navigation is named first, since it makes steering look wrong.
"""

from __future__ import annotations

import math

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import PERIOD, RATE, State
from driver_tl_ros.signals.checks.conventions import LATEST, ConventionWatch, Evidence, Finding
from driver_tl_ros.signals.checks.motion import ABSURD, MAX_GRIP, GyroWatch, SpeedWatch
from driver_tl_ros.signals.checks.response import Comparison, SteeringResponse
from driver_tl_ros.signals.checks.track import TrackWatch
from driver_tl_ros.signals.checks.verdict import Belief, Fault, Verdict
from driver_tl_ros.signals.checks.wheel import FrozenWatch, JumpWatch, RampWatch
from driver_tl_ros.signals.messages.scalars import REACH

NOTICE = 2.0  # s that a fault may take to show
CALM = 15  # ticks that must fit well before the time up to them is vouched for
LOCK = 0.8  # rad at the tyre, beyond any car's full lock
SWERVE = 2.5  # rad at the wheel that hands may turn at any speed
PARKED = 5.0  # s at a standstill, after which a fault of the track harms nothing
WRONG_UNIT = 10.0  # s that a unit counts as wrong, once the angle has moved beyond any wheel
FIRST_ERROR = 0.12  # relative, of a scale from one manoeuvre
RELEARN = 60.0  # s of contradicting the learnt response while agreeing in sign and scale
# Where heading and track turn opposite ways, steering sides with the one that is right.
SOUND: dict[Finding | None, str] = {Finding.AGREES: "heading", Finding.MIRRORED: "track"}
WAITING = Verdict().reason
NO_YAW_RATE = "there is no yaw rate to confirm the sign and unit of steering"
AGREES = "steering agrees with the yaw rate"


class SignalCheck:
    """`inputs` are the user's own settings, and `unit` is the converter's `steering_unit`.

    A remedy gives the value to set, which depends on both. `speed_unit` is what the recording
    itself states, as a table's header may.
    """

    def __init__(self, inputs: Inputs, unit: str = "", speed_unit: str = "auto") -> None:
        self.verdict = Verdict()
        # The car's, from the ticks that were believed. It moves smoothly to each new estimate.
        self.response = SteeringResponse(inputs.steering.ratio * inputs.vehicle.wheelbase)
        self._lock = LOCK * inputs.steering.ratio
        self._reach = max(REACH, inputs.steering.ratio)
        self._inputs, self._speed_unit = inputs, speed_unit
        self._track, self._gyro = TrackWatch(inputs.navigation), GyroWatch()
        self._comparison, self._conventions = Comparison(inputs), ConventionWatch(inputs, unit)
        self._ramps = RampWatch()
        self._confirmed = False  # at some time
        self._rejected = False  # at the last tick
        self._last: State | None = None
        self._passing = False  # the fault is of a kind that comes and goes
        self._ahead = 0.0  # positive while the track goes the way that the speed says
        self._begin(-math.inf)

    def _begin(self, time: float) -> None:
        """Drop what rests on the order of time."""
        self._jumps, self._frozen = JumpWatch(), FrozenWatch()
        self._speed = SpeedWatch(self._inputs, self._speed_unit)
        self._delayed = (0.0, 0.0, 0.0)
        self._broken = self._undoubted = time  # the last gap; the last tick without a doubt
        self._until = self._beyond = -math.inf
        self._sound_until = -math.inf  # like `believed_until`, but for sign and scale

    @property
    def evidence(self) -> Evidence:
        """For the latest finding on the sign and scale of steering."""
        return self._conventions.evidence

    def update(self, state: State) -> Verdict:
        last, self._last = self._last, state
        if last is None or state.time <= last.time:
            self._begin(state.time)
            last = state
        turns = state.yaw_rate == state.yaw_rate
        scaled = self._conventions.finding is Finding.SCALED
        gyro = self._gyro.update(state, scaled) if turns else None
        navigation = self._navigation_fault(state, last, turns)
        comparable = turns and not navigation and self._ahead >= 0
        steering = self._steering_fault(state, comparable)
        if navigation:
            self._comparison.doubt = 0.0  # it explains why steering did not fit
        elif gyro:
            # If steering fits the yaw rate, it is the heading that is being corrected.
            doubtful = steering or self._comparison.misfit > 0.5 or self._rejected
            navigation = gyro if doubtful or gyro is ABSURD else None
        fault = navigation or steering
        self._ramps.update(state.angle, self._jumps.resolution)
        if not fault and self.verdict.findings and not self._ramps.reason:
            fault = Fault("steering was interpolated until now")  # so that its rows are dropped
        if fault:
            if self._confirmed and not self._rejected:
                self._conventions.forget()
            # A wrong convention has been there since steering was last confirmed, if it ever was.
            since = self._sound_until if self._passing and not navigation else self._until
            self.verdict = Verdict(Belief.REJECTED, *fault, self._until, since)
        elif reason := self._ramps.reason:
            self.verdict = Verdict(reason=reason, believed_until=self._until, findings=(reason,))
        else:
            self.verdict = self._believe(state, turns)
        self._rejected = fault is not None
        return self.verdict

    def _believe(self, state: State, turns: bool) -> Verdict:
        comparison, moved = self._comparison, self._frozen.since
        if comparison.calm >= CALM:
            self._sound_until = max(self._sound_until, moved - NOTICE - state.yaw_rate_delay)
            if self._confirmed or not turns:
                self._until = self._sound_until
        if not turns:
            return Verdict(Belief.UNCONFIRMED, NO_YAW_RATE, "", (), self._until)
        if not self._confirmed:
            if self._conventions.finding is not Finding.AGREES:
                return Verdict(Belief.UNCONFIRMED, WAITING, "", (), self._until)
            self._confirmed = True
            self._estimate_anew()
        elif state.time - moved < NOTICE:
            comparison.learn()
        self.response = self.response.towards(comparison.filter.response)
        return Verdict(Belief.CONFIRMED, AGREES, "", (), self._until)

    def _estimate_anew(self) -> None:
        found = self.evidence
        self._comparison.restart(found.excess, found.speed, FIRST_ERROR + 1 - found.correlation)

    def _navigation_fault(self, state: State, last: State, turns: bool) -> Fault | None:
        track, time, x, y = self._track, state.time, state.x, state.y
        # Steering can do without a position. A reckoned one shows only a speed's wrong sign.
        located = turns and abs(x) + abs(y) > 0
        if not located or (state.reckoned and state.speed > 0):
            self._ahead = 0.0
            return self._speed.update(state, -math.inf)
        # Some units give speed without a sign, which would make reversing look mirrored.
        along = (x - last.x) * math.cos(state.yaw) + (y - last.y) * math.sin(state.yaw)
        self._ahead = 0.7 * self._ahead + max(-1.0, min(along * state.speed, 1.0))
        if track.handedness < 0:
            track.sound = SOUND.get(self._conventions.finding, "")
        track.add(time, x, y, state.yaw, state.speed)
        speed = self._speed.update(state, -math.inf if state.reckoned else track.fitted)
        if state.reckoned and track.correction:
            scale = ("navigation.speed_scale", -self._inputs.navigation.speed_scale)
            return Fault("the speed is negative while the car drives on", "navigation", (scale,))
        parked = not state.speed and time - track.judged > PARKED
        return speed if parked else track.fault or speed

    def _steering_fault(self, state: State, comparable: bool) -> Fault | None:
        comparison, conventions, jumps = self._comparison, self._conventions, self._jumps
        time, confirmed, lag = state.time, self._confirmed, conventions.lag
        angle = self._delay(state) if state.yaw_rate_delay else state.angle
        # A turning from slow or noisy positions shows sign and scale, but not each moment's angle.
        prompt = comparable and state.yaw_rate_delay < 1
        comparison.update(state, angle, prompt, confirmed, not self._rejected, lag)
        jumps.read(state, comparison.kick)
        if not state.continuous:
            self._broken = time
        seconds = PERIOD * (LATEST if lag < 0 else lag) + 2 * state.yaw_rate_delay
        frozen = self._frozen.update(state, comparison, jumps.resolution, confirmed, seconds)
        held = self._frozen.since - 1.5 * PERIOD <= max(jumps.time, self._broken)
        jumped = jumps.fault(time, comparison.residual, held or not comparison.calm)
        # Until steering is confirmed, its jumps may be ordinary steps in the wrong unit.
        stuck = bool(frozen) or (held and jumps.largest > (0.0 if confirmed else self._lock / 2))
        # While the heading may be mirrored, steering is the evidence that settles it.
        evident = comparable or (self._track.handedness < 0 and state.speed > 0)
        conventions.update(state, angle, evident and not stuck, comparison.calm >= CALM)
        if stuck or jumps.returned:
            comparison.doubt = 0.0  # these faults show their own end
        if conventions.fault and comparison.agreed >= RATE:
            conventions.clear_fault()
        contradiction = comparison.contradiction(confirmed) if comparison.doubt else None
        if stuck or not (contradiction or jumped):
            self._undoubted = time
        elif time - self._undoubted > RELEARN and conventions.finding is Finding.AGREES:
            self._undoubted = time
            self._estimate_anew()
        self._passing = not conventions.fault
        return (
            conventions.fault
            or self._out_of_reach(state, held)
            or frozen
            or jumped
            or contradiction
        )

    def _delay(self, state: State) -> float:
        """The angle through the same three low-passes as a yaw rate that comes from positions."""
        per_angle = (1 + state.speed**2) / self.response.per_curvature(state.speed)
        gain = PERIOD / (PERIOD + state.yaw_rate_delay / 3.5)  # a little less, lest it seem late
        force = (state.angle - self.response.offset) * per_angle
        first, second, third = self._delayed if state.continuous else (force,) * 3
        first += gain * (force - first)
        second += gain * (first - second)
        third += gain * (second - third)
        self._delayed = first, second, third
        return self.response.offset + third / per_angle

    def _out_of_reach(self, state: State, held: bool) -> Fault | None:
        size, speed = abs(state.angle), state.speed
        if size > self._reach and not held:
            self._beyond = state.time
        elif self._jumps.returned or self._comparison.agreed:
            self._beyond = -math.inf
        if state.time - self._beyond < WRONG_UNIT:
            reason = "steering moves through angles that are beyond any wheel"
            return self._conventions.wrong_scale(reason, math.degrees(1))
        if size <= min(SWERVE, self._lock):
            return None
        gripping = size * speed * speed <= MAX_GRIP * self.response.per_curvature(speed)
        if gripping and (size <= self._lock or not held):
            return None
        reason = f"steering is at {math.degrees(state.angle):.0f} degrees, beyond any wheel"
        return Fault(f"{reason} at this speed: a code for 'invalid', or the wrong unit")
