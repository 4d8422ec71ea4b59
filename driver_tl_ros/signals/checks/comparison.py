"""The steering angle beside the one that the car's turning implies, tick by tick.

The tolerances were set on the Genesis, RAV4, OpenLKA and UAH drives and on simulated ones.
"""

from __future__ import annotations

import math
from collections import deque

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import RATE, State
from driver_tl_ros.signals.checks.response import ResponseFilter, SteeringResponse
from driver_tl_ros.signals.checks.turning import Evidence
from driver_tl_ros.signals.checks.verdict import Fault

MIN_SPEED = 1.0  # m/s
TOLERANCE = 5.0  # times, until steering is confirmed; less is ordinary variety between cars
NONLINEARITY = 1.3  # times: variable racks, and tyres near their limit
PLAY = 0.03  # rad: free play, and a coarse sensor's step
SIDE_FORCE = 1.0  # m/s^2 from a banked road or a gust
GYRO_ERROR = 0.008  # rad/s, besides its measured noise
HISTORY = 13  # ticks: the yaw rate may lag by a second
FIRST_ERROR = 0.12  # relative, of a scale from one manoeuvre
OFF_CENTRE = 0.2  # rad
SPREADS = 4.0  # times the usual residual
ONSET = 3  # ticks of contradiction in a row
MAX_DOUBT = 12.0  # ticks of agreement in a bend that end a rejection
STRAIGHT_WORTH = 0.1  # of such a tick, since a false signal may well agree on a straight


class Comparison:
    """Call `update` and `contradiction` at every tick, and `learn` at the believed ones."""

    def __init__(self, inputs: Inputs) -> None:
        self._wheelbase = inputs.vehicle.wheelbase
        self._prior = SteeringResponse(inputs.steering.ratio * self._wheelbase)
        self.filter = ResponseFilter(self._prior)
        self.implied = self.residual = math.nan  # NaN where the turning says nothing
        self.gyro_error = 0.0  # what it comes to in radians at the wheel
        self.side_force = 0.0  # likewise
        self.misfit = 0.0  # over 1 is a contradiction
        self.calm = 0  # ticks since the last that fitted poorly
        self.doubt = 0.0  # ticks of agreement that are owed before steering is believed again
        self._tolerance = 0.0
        self._angles: deque[float] = deque(maxlen=HISTORY)
        self._rates = (0.0, 0.0)
        self._noise = 0.003  # rad/s
        self._spread = 0.02  # rad: the usual residual, which gusts and rough roads raise
        self.agreed = 0  # ticks in a row in which steering has fitted a bend
        self._run = self._ticks = 0
        self._offset = inputs.steering.offset
        self._centre = self._scatter = 0.0  # of the angle less the turning, on straights
        self._moment = (0.0, 0.0, 0.0, 0.0, False)  # for the filter

    def restart(self, evidence: Evidence) -> None:
        """Estimate the response anew, from the evidence that has confirmed steering."""
        self.filter = ResponseFilter(self._prior)
        error = FIRST_ERROR + 1 - evidence.correlation
        self.filter.rescale(evidence.excess, evidence.speed, error)
        self.doubt, self.calm = 0.0, 0

    def update(self, state: State, usable: bool, confirmed: bool, lag: int | None) -> None:
        """`lag` is the ticks by which the yaw rate follows the wheel, once that is known."""
        angles, speed, rate = self._angles, state.speed, state.yaw_rate
        if not state.continuous or math.isnan(rate):
            angles.clear()
        angles.appendleft(state.angle)
        last, before = self._rates
        self._rates = rate, last
        if not usable or len(angles) < HISTORY or abs(speed) < MIN_SPEED:
            self.implied = self.residual = math.nan
            self.misfit, self.calm = 0.0, self.calm + 1
            return
        self._noise += 0.02 * (min(abs(rate - 2 * last + before), 0.2) / 2 - self._noise)
        rate = sorted((rate, last, before))[1]  # one tick old, and free of single glitches
        curvature = math.atan(self._wheelbase * rate / speed) / self._wheelbase
        response = self.filter.response
        per_curvature = response.per_curvature(speed)
        turn = per_curvature * curvature
        self.implied = turn + response.offset
        rate_error = GYRO_ERROR + 2 * self._noise
        self.gyro_error = per_curvature * rate_error / abs(speed)
        self.side_force = (
            response.gain * max(response.understeer, self._prior.understeer) * SIDE_FORCE
        )
        offset_error = 3 * self.filter.offset_spread
        errors = math.hypot(self.side_force, self.gyro_error, offset_error, SPREADS * self._spread)
        self._tolerance = PLAY + errors

        causes = angles if lag is None else list(angles)[max(lag - 1, 0) : lag + 4]
        least, most = min(causes), max(causes)
        angle = angles[2 if lag is None else lag + 1]
        self.residual = angle - self.implied
        factor = NONLINEARITY + 2 * response.uncertainty if confirmed else TOLERANCE
        low, high = (turn / factor, turn * factor) if turn > 0 else (turn * factor, turn / factor)
        beyond = max(least - response.offset - high, low - most + response.offset)
        self.misfit = beyond / self._tolerance
        # A sharper test, by what this car has shown so far. It never rejects by itself.
        usual = PLAY + SPREADS * self._spread + (0.05 + response.uncertainty) * abs(turn)
        strained = confirmed and abs(self.residual) > usual + abs(angle - angles[(lag or 0) + 2])
        self.calm = 0 if strained or self.misfit > 0.5 else self.calm + 1
        noise = math.hypot(self.side_force, self.gyro_error, 0.1 * turn, most - least)
        if abs(turn) < OFF_CENTRE:
            self._centre += 0.05 * (angle - turn - self._centre)
            self._scatter += 0.05 * (abs(angle - turn - self._centre) - self._scatter)
        self._moment = angle, curvature, speed, noise, abs(rate) > 1.5 * rate_error

    def learn(self) -> None:
        """Refine the response from this tick, which must be believed."""
        if self.residual != self.residual:
            return
        self._ticks += 1
        self._spread += 0.01 * (min(abs(self.residual), 3 * self._spread + 0.005) - self._spread)
        if self._ticks % (RATE // 2) == 0 and self.misfit < 0.5:
            self.filter.update(*self._moment)

    def contradiction(self) -> Fault | None:
        self._run = self._run + 1 if self.misfit > 1 else 0
        turn = abs(self.implied - self.filter.response.offset)
        telling = turn > self._tolerance / 2 and abs(self.residual) < 0.4 * turn
        self.agreed = self.agreed + 1 if telling else 0
        if self._run >= ONSET:
            self.doubt = min(self.doubt + min(self.misfit - 1, 2.0), MAX_DOUBT)
        elif self.doubt and self.misfit < 1 and self.residual == self.residual:
            self.doubt = max(self.doubt - (1.0 if telling else STRAIGHT_WORTH), 0.0)
        if not self.doubt:
            return None
        if abs(self._centre) > max(OFF_CENTRE, 10 * self._scatter):
            reason = f"steering is at {math.degrees(self._centre):.0f} degrees on a straight road"
            return Fault(
                reason, remedy=(("steering.offset", round(self._offset + self._centre, 2)),)
            )
        return Fault("the steering angle does not fit how the car turns", "")
