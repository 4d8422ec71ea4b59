"""How much steering this car needs for a given curvature, and whether the wheel fits that."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, TypeVar

import numpy as np

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import RATE, Array, State
from driver_tl_ros.signals.checks.verdict import Fault

Number = TypeVar("Number", float, Array)

CHARACTERISTIC_SPEED = 25.0  # m/s at which understeer doubles an ordinary car's steering
GAIN_SPREAD, UNDERSTEER_SPREAD = 0.3, 0.7  # relative standard deviations between cars
OFFSET_SPREAD, MAX_OFFSET = 0.1, 0.25  # rad; without a limit, the offset would follow any drift
# Per update, twice a second: load and tyres change slowly, and the road's camber faster.
GAIN_DRIFT, OFFSET_DRIFT = 0.002, 0.002  # relative; rad
SMOOTHING = 0.05  # per tick
REACH = 4.0  # times the prior, beyond which neither term is ever estimated
MODEL_ERROR = 0.03  # relative: no amount of driving makes the linear model better than this

# What the model leaves out.
SCALE_RANGE = 5.0  # times, until steering is confirmed; less is ordinary variety between cars
NONLINEARITY = 1.3  # times: variable racks, and tyres that are not linear
PLAY = 0.002  # rad at the tyre: free play, and a coarse sensor's step
GUST = 1.0  # m/s^2 sideways
BANK = 4.2  # m/s^2, as a bank of 25 degrees gives
GRIP = 9.0  # m/s^2, near which the tyres slide and the turning stops following the wheel
SLIDE = 1.5  # that is then added to NONLINEARITY
GYRO_ERROR = 0.008  # rad/s, besides its measured noise
TRACK_ERROR = 0.4  # m/s^2, of a turning that is estimated from positions
SPREADS = 4.0  # times the usual residual

MIN_SPEED = 1.0  # m/s
HISTORY = 13  # ticks: the yaw rate may lag by a second
STRAIGHT = 0.2  # rad at the wheel
ONSET = 3  # ticks of contradiction in a row
MAX_DOUBT = 12.0  # ticks of agreement in a bend that end a rejection
STRAIGHT_WORTH = 0.15  # of such a tick, since a false signal may well agree on a straight


class SteeringResponse(NamedTuple):
    """The steady-state bicycle model: angle = offset + gain (1 + understeer speed^2) curvature."""

    gain: float  # m: steering ratio times wheelbase
    understeer: float = CHARACTERISTIC_SPEED**-2  # s^2/m^2
    offset: float = 0.0  # rad at the wheel when driving straight
    uncertainty: float = GAIN_SPREAD  # of `per_curvature` at the latest speed; relative

    def per_curvature(self, speed: Number) -> Number:
        """Radians at the wheel per 1/m."""
        return self.gain * (1 + self.understeer * speed * speed)

    def angle(self, curvature: Number, speed: Number) -> Number:
        return self.offset + self.per_curvature(speed) * curvature

    def curvature(self, angle: Number, speed: Number) -> Number:
        return (angle - self.offset) / self.per_curvature(speed)

    def towards(self, other: SteeringResponse) -> SteeringResponse:
        """One tick's step on the way to `other`."""
        gain, understeer, offset, uncertainty = self
        return SteeringResponse(
            gain + SMOOTHING * (other.gain - gain),
            understeer + SMOOTHING * (other.understeer - understeer),
            offset + SMOOTHING * (other.offset - offset),
            uncertainty + SMOOTHING * (other.uncertainty - uncertainty),
        )


class ResponseFilter:
    """A Kalman filter over gain, gain times understeer, and offset."""

    def __init__(self, prior: SteeringResponse) -> None:
        self.response = self._prior = prior
        self.offset_spread = OFFSET_SPREAD  # rad
        gain, understeer = prior.gain, prior.gain * prior.understeer
        self._mean = np.array([gain, understeer, prior.offset])
        self._least = np.array([gain / REACH, 0.0, -MAX_OFFSET])
        self._most = np.array([gain * REACH, understeer * REACH, MAX_OFFSET])
        spread = [GAIN_SPREAD * gain, UNDERSTEER_SPREAD * understeer, OFFSET_SPREAD]
        self._covariance = np.diag(np.square(spread))
        self._drift = np.diag(np.square([GAIN_DRIFT * gain, GAIN_DRIFT * understeer, OFFSET_DRIFT]))

    def rescale(self, excess: float, speed: float, error: float) -> None:
        """Steering at `speed` is `excess` times the prior's, give or take the relative `error`."""
        common = self._mean * (excess - 1, excess - 1, 0.0)  # a wrong ratio scales both terms
        self._covariance += np.outer(common, common)
        expected = self._prior.per_curvature(speed)
        row = np.array([1.0, speed * speed, 0.0])
        self._correct(row, expected * (excess - 1), expected * excess * error, speed)

    def update(
        self, angle: float, curvature: float, speed: float, noise: float, turning: bool
    ) -> None:
        """`noise` is in radians at the wheel.

        Unless the car is clearly `turning`, its curvature is mostly gusts and gyro noise, which
        would pull the gain towards zero. Such a moment shows only the offset.
        """
        row = np.array([curvature, curvature * speed**2, 1.0] if turning else [0.0, 0.0, 1.0])
        self._covariance += self._drift
        self._correct(row, angle - self.response.angle(curvature, speed), noise, speed)

    def _correct(self, row: Array, surprise: float, noise: float, speed: float) -> None:
        cross = self._covariance @ row
        weights = cross / (row @ cross + noise * noise)
        self._mean = np.minimum(
            np.maximum(self._mean + weights * surprise, self._least), self._most
        )
        self._covariance -= weights[:, None] * cross
        gain, understeer, offset = self._mean.tolist()
        (gg, gu, _), (_, uu, _), (_, _, oo) = self._covariance.tolist()
        squared = speed * speed
        spread = math.sqrt(gg + (2 * gu + uu * squared) * squared) / (gain + understeer * squared)
        self.offset_spread = math.sqrt(oo)
        self.response = SteeringResponse(
            gain, understeer / gain, offset, math.hypot(spread, MODEL_ERROR)
        )


class Comparison:
    """The wheel's angle beside the one that the car's turning implies, in radians at the wheel."""

    def __init__(self, inputs: Inputs) -> None:
        self._wheelbase, self._settings = inputs.vehicle.wheelbase, inputs.steering
        self._prior = SteeringResponse(inputs.steering.ratio * self._wheelbase)
        self.filter = ResponseFilter(self._prior)
        self.implied = self.residual = math.nan  # NaN where the turning says nothing
        self.kick = 0.0  # by which the implied angle left its course at this tick, beyond noise
        self.error = 0.0  # by which the implied angle may wander while the wheel is held
        self.misfit = 0.0  # over 1 is a contradiction, unless a banked bend explains it
        self.calm = 0  # ticks since the last that fitted poorly
        self.agreed = 0  # ticks in a row in which steering has fitted a bend
        self.doubt = 0.0  # ticks of agreement that are owed before steering is believed again
        self._angles: deque[float] = deque(maxlen=HISTORY)
        self._rates = (0.0, 0.0)
        self._noise = 0.01  # rad/s
        self._spread = 0.02  # the usual residual, which gusts and rough roads raise
        self._learnt = 0.0  # the residual at the last tick that was learnt
        self._given = self._asked = 0.0  # recent peaks of lateral acceleration, by gyro and wheel
        self._centre = self._scatter = 0.0  # of the angle less the turning, on straights
        self._off_centre = False
        self._run = 0  # ticks of contradiction in a row
        self._ticks = self._unlearnt = 0  # since the last that was examined, and that was learnt
        self._play = PLAY * inputs.steering.ratio
        self._moment = (0.0, 0.0, 0.0, 0.0, False)  # for the filter

    def restart(self, excess: float, speed: float, error: float) -> None:
        """Estimate the response anew. The arguments are those of `ResponseFilter.rescale`."""
        self.filter = ResponseFilter(self._prior)
        self.filter.rescale(excess, speed, error)
        self.doubt, self.calm = 0.0, 0

    def update(
        self, state: State, angle: float, usable: bool, confirmed: bool, trusted: bool, lag: int
    ) -> None:
        """Steering is `trusted` if it was not rejected at the last tick.

        `lag` is the ticks by which the yaw rate follows `angle`, and negative until it is known.
        """
        angles, speed, rate = self._angles, state.speed, state.yaw_rate
        if not state.continuous or rate != rate:
            angles.clear()
        angles.appendleft(angle)
        last, before = self._rates
        self._rates = rate, last
        if not usable or len(angles) < HISTORY or abs(speed) < MIN_SPEED:
            self.implied = self.residual = math.nan
            self.misfit = self.kick = 0.0
            self.agreed = self._run = 0
            self.calm += 1
            return
        gain, understeer, offset, _ = self.filter.response
        per_curvature = gain * (1 + understeer * speed * speed)
        kick, rate_error = rate - 2 * last + before, GYRO_ERROR + 2 * self._noise
        size = abs(kick)
        self.kick = per_curvature * kick / speed if size > 2 * rate_error else 0.0
        self._noise += 0.02 * ((size if size < 0.2 else 0.2) / 2 - self._noise)
        rate = sorted((rate, last, before))[1]  # one tick old, and free of single glitches
        curvature = math.atan(self._wheelbase * rate / speed) / self._wheelbase
        turn = per_curvature * curvature
        self.implied = turn + offset
        self.residual = angles[2 if lag < 0 else lag + 1] - self.implied
        self._ticks += 1
        close = abs(self.residual) < self._play / 2 + 2 * self._spread + 0.08 * abs(turn)
        if close and self._ticks < RATE // 2 and trusted:  # the usual case
            self.misfit, self._run, self.agreed = 0.0, 0, 0
            self.calm += 1
            return
        if state.yaw_rate_delay:
            rate_error += TRACK_ERROR / abs(speed)
        self._examine(speed, rate, rate_error, curvature, confirmed, lag)

    def _examine(
        self,
        speed: float,
        rate: float,
        rate_error: float,
        curvature: float,
        confirmed: bool,
        lag: int,
    ) -> None:
        """Weigh the residual against all that the model leaves out."""
        gain, understeer, offset, uncertainty = self.filter.response
        angles, residual, turn = self._angles, self.residual, self.implied - offset
        ticks, self._ticks = self._ticks, 0
        cause = 2 if lag < 0 else lag + 1
        angle, per_curvature = angles[cause], gain * (1 + understeer * speed * speed)
        asked = abs(angle - offset) * speed * speed / per_curvature
        slide = self._slide(abs(speed * rate), asked, ticks)
        # The angles that may have caused this turning. On sliding tyres, a brief one has no effect.
        causes = angles if lag < 0 or slide > 0.1 else list(angles)[max(lag - 1, 0) : lag + 4]
        least, most = min(causes) - offset, max(causes) - offset

        per_force = gain * max(understeer, self._prior.understeer)
        gust, gyro = per_force * GUST, per_curvature * rate_error / abs(speed)
        self.error = gyro / 2.5 + gust / 4
        play, spread = self._play, SPREADS * self._spread
        tolerance = play + math.hypot(gust, gyro, spread, 3 * self.filter.offset_spread)
        factor = NONLINEARITY + 2 * uncertainty + SLIDE * slide if confirmed else SCALE_RANGE
        low, high = (turn / factor, turn * factor) if turn > 0 else (turn * factor, turn / factor)
        self.misfit = max(least - high, low - most) / tolerance
        # A road is steeply banked only into a bend, where gravity then does the tyres' work.
        bank = math.copysign(per_force * min(BANK, 2 * abs(speed * rate)), turn)
        unexplained = max(least - max(high, turn - bank), min(low, turn - bank) - most) / tolerance

        # A sharper test, by what this car has shown so far. It delays learning, and never rejects.
        usual = (
            play
            + spread
            + (0.05 + uncertainty + slide) * abs(turn)
            + abs(angle - angles[cause + 1])
        )
        strained = self.misfit > 0.5 or (confirmed and abs(residual) > usual)
        self.calm = 0 if strained else self.calm + 1
        self._weigh_doubt(unexplained, turn, tolerance)
        self._follow_centre(angle, turn, per_force, ticks)
        noise = math.hypot(gust, gyro, (0.1 + slide) * turn, most - least)
        self._moment = angle, curvature, speed, noise, abs(rate) > 1.5 * rate_error

    def _weigh_doubt(self, unexplained: float, turn: float, tolerance: float) -> None:
        """Contradiction adds to the doubt, and agreement pays it off, most of all in a bend."""
        telling = abs(turn) > tolerance / 2 and abs(self.residual) < 0.4 * abs(turn)
        self.agreed = self.agreed + 1 if telling else 0
        self._run = self._run + 1 if unexplained > 1 else 0
        if self._run >= ONSET:
            self.doubt = min(self.doubt + min(unexplained - 1, 2.0), MAX_DOUBT)
        elif self.doubt and not self._run:
            self.doubt = max(self.doubt - (1.0 if telling else STRAIGHT_WORTH), 0.0)

    def _follow_centre(self, angle: float, turn: float, per_force: float, ticks: int) -> None:
        """A wheel that is steadily further off centre than a bank explains has lost its zero."""
        if abs(turn) < STRAIGHT:
            self._centre += 0.05 * ticks * (angle - turn - self._centre)
            self._scatter += 0.05 * ticks * (abs(angle - turn - self._centre) - self._scatter)
        self._off_centre = abs(self._centre) > max(MAX_OFFSET, per_force * BANK, 5 * self._scatter)
        if self._off_centre and abs(self.filter.response.offset) == MAX_OFFSET:
            self.doubt = max(self.doubt, 1.0)

    def _slide(self, given: float, asked: float, ticks: int) -> float:
        """From 0 to 1 as the tyres near their limit, by the gyro and by the wheel alike."""
        keep = 0.95**ticks
        self._given, self._asked = max(given, keep * self._given), max(asked, keep * self._asked)
        return (min(self._given, 2 * self._asked, GRIP) / GRIP) ** 4

    def learn(self) -> None:
        """Refine the response from this tick, which must be believed."""
        self._unlearnt += 1
        if self._ticks or self._unlearnt < RATE // 2:  # only a tick that was examined will do
            return
        if self.residual == self.residual and self.misfit < 1:
            self._unlearnt = 0
            if self.misfit < 0.5:
                self.filter.update(*self._moment)
            if self._given < 0.7 * GRIP:
                # A steady residual does not count, or a drift would widen its own tolerance.
                size = min(abs(self.residual), 3 * abs(self.residual - self._learnt))
                self._spread += 0.05 * (min(size, 3 * self._spread + 0.005) - self._spread)
            self._learnt = self.residual

    def contradiction(self, confirmed: bool) -> Fault:
        """The fault, while there is `doubt`. Until `confirmed`, the yaw rate may be to blame."""
        if self._off_centre and confirmed:
            reason = f"steering is at {math.degrees(self._centre):.0f} degrees on a straight road"
            offset = round(self._settings.offset + self._centre, 2)
            return Fault(reason, remedy=(("steering.offset", offset),))
        return Fault("the steering angle does not fit how the car turns", "")
