"""The sign, scale and timing of steering, from its cross-correlation with the car's turning.

Changes are correlated, not levels, because a sensor's offset, a banked road and a gyro's bias all
shift the levels.
"""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.samples import PERIOD, RATE, Array, State
from driver_tl_ros.signals.checks.response import CHARACTERISTIC_SPEED, SCALE_RANGE
from driver_tl_ros.signals.checks.verdict import Fault
from driver_tl_ros.signals.messages.units import better_unit, resolved_unit

MIN_SPEED = 2.0  # m/s; below it, yaw rate says little about steering
QUICK, SLOW = 0.35, 0.15  # gains per tick of two low-passes
PER_SECOND = 1.6  # times their difference is about the change over a second
RECENT, MEDIUM, LONG = 4 * RATE, 12 * RATE, 60 * RATE  # ticks in the windows that are correlated
MAX_SHIFT = 3 * RATE  # ticks, either way
EARLIEST, LATEST = -2, RATE  # ticks by which a sound yaw rate follows the wheel
REACTION = 4  # ticks
USUAL_LAG = 0.1  # s; the Genesis, RAV4 and OpenLKA drives show 0 to 0.2
OFTEN, SELDOM = RATE // 2, RATE  # ticks between judgements: when in doubt, and otherwise
ORDINARY = 2.5  # times an ordinary car's steering, either way
# Changes of lateral acceleration, m/s^2. A motorway lane change makes about 0.6.
SLIGHT, CLEAR, FIERCE = 0.1, 0.25, 2.0
TURNING = 0.01  # rad/s: more than a gyro's bias
LEAST_RATIO = 0.3  # of `steering.ratio`
UNSIGNED = Fault(
    "steering has the same sign in left and right turns, so it is only the angle's size: "
    "name the signal that holds its sign in steering.sign_signal"
)


class Finding(Enum):
    AGREES = auto()
    MIRRORED = auto()
    SCALED = auto()
    LATE = auto()
    UNRELATED = auto()


class Evidence(NamedTuple):
    """How the wheel's changes compare with the turning's, over one window."""

    correlation: float = 0.0  # the strongest, of either sign, at a lag that a car can have
    rival: float = 0.0  # the strongest of the opposite sign
    prompt: float = 0.0  # with no lag
    lag: int = 0  # ticks, of the highest correlation at any lag
    best: float = 0.0  # that correlation
    seconds: float = 0.0  # of driving that it rests on
    support: float = 0.0  # the seconds in which both signals really moved
    scale: float = math.nan  # steering over what a car without understeer would need
    understeer: float = 1.0  # an ordinary car's `scale` at these speeds
    steered: float = 0.0  # m/s^2: the size of the changes in lateral acceleration, by the steering
    turned: float = 0.0  # m/s^2: the same by the yaw rate

    @property
    def excess(self) -> float:
        """Steering over an ordinary car's with the same ratio and wheelbase."""
        return self.scale / self.understeer

    @property
    def moved(self) -> bool:
        """The car turned more than gusts make it, which is little at a low speed."""
        return self.turned > SLIGHT * min(self.understeer - 0.9, 1.0)

    @property
    def speed(self) -> float:
        """At which the car typically turned."""
        return CHARACTERISTIC_SPEED * math.sqrt(self.understeer - 1)


def weigh(changes: Array, count: int, gain: float) -> Evidence:
    """From the last `count` columns of `changes`, which has MAX_SHIFT more before them.

    Its rows are the wheel's change, the change that the turning implies, and the speed.
    """
    squares = np.square(changes)
    recent = squares[:, MAX_SHIFT:]
    (x4, _, xxvv), (_, y4, yyvv) = (recent[:2] @ recent.T).tolist()
    # Each signal's energy in the window, shifted back by MAX_SHIFT ticks down to none.
    summed = squares[:2].cumsum(axis=1)
    energies = summed[:, count - 1 :] - summed[:, : MAX_SHIFT + 1] + squares[:2, : MAX_SHIFT + 1]
    xx, yy = energies[:, -1].tolist()
    if not (x4 > 1e-60 and y4 > 1e-60 and xx > 0 and yy > 0):
        return Evidence()
    steered, turned = changes[0], changes[1]
    norms = np.sqrt(np.abs(energies * [[yy], [xx]]) + 1e-9 * xx * yy)
    following = np.correlate(steered, turned[MAX_SHIFT:]) / norms[0]
    leading = np.correlate(turned, steered[MAX_SHIFT:]) / norms[1]
    fits = leading.tolist()[:-1] + following.tolist()[::-1]  # by lag, from -MAX_SHIFT on
    timely = fits[MAX_SHIFT : MAX_SHIFT + LATEST + 1]
    high, low, best = max(timely), min(timely), max(fits)
    correlation, rival = (high, -low) if high >= -low else (low, high)
    x_count, y_count = xx * xx / x4, yy * yy / y4
    return Evidence(
        correlation,
        rival,
        timely[0],
        fits.index(best) - MAX_SHIFT,
        best,
        count * PERIOD,
        min(x_count, y_count) * PERIOD,
        math.sqrt(xx / yy),
        1 + yyvv / yy / CHARACTERISTIC_SPEED**2,
        math.sqrt(xxvv / x_count) / gain,
        math.sqrt(yyvv / y_count) / gain,
    )


def _is_late(evidence: Evidence) -> bool:
    # A driver who catches a gust or a slide follows the yaw by up to REACTION, but less exactly.
    reacting = -REACTION <= evidence.lag < 0
    if EARLIEST <= evidence.lag <= LATEST or (reacting and evidence.turned > FIERCE):
        return False
    least = 0.98 if reacting or evidence.steered > FIERCE else 0.955
    # In a slalom, a mirrored signal also fits well half a period later.
    better = 3 * (1 - evidence.best) < 0.995 - abs(evidence.correlation)
    return evidence.moved and evidence.best > least and better


def judge(evidence: Evidence) -> Finding | None:
    """None where the evidence is not clear for any finding."""
    strength, support = abs(evidence.correlation), evidence.support
    if support < 1.2:  # one brief movement of each signal would fit by chance
        return None
    if _is_late(evidence):
        return Finding.LATE
    if strength < 0.3 and support >= 12 and evidence.turned > FIERCE / 2:
        return Finding.UNRELATED
    # Over a few seconds, any two smooth signals may correlate by chance.
    if strength < (0.5 if evidence.seconds >= 10 else 0.97):
        return None
    related = strength > 0.85 or support >= (6 if strength > 0.6 else 12)
    turned = evidence.turned > (SLIGHT if strength > 0.95 and support >= 3 else CLEAR)
    # Regressing each signal on the other brackets the true scale, whichever holds the noise.
    large = evidence.excess * strength > SCALE_RANGE and evidence.steered > FIERCE
    small = evidence.scale / strength < 1 / SCALE_RANGE and turned
    if related and (large or small):
        return Finding.SCALED
    if not 1 / SCALE_RANGE <= evidence.scale <= SCALE_RANGE * evidence.understeer:
        return None
    # A lag can look like a mirror, but then the opposite sign correlates too.
    margin = strength - evidence.rival
    if evidence.correlation < 0:
        # A driver who steers against gusts also opposes the yaw, but never so exactly.
        mirrored = strength > 0.95 or evidence.prompt < (-0.87 if support < 7 else -0.75)
        clear = mirrored and margin > (0.3 if strength > 0.97 else 0.5) and turned
        return Finding.MIRRORED if clear else None
    agrees = evidence.prompt > 0.85 or (related and margin > 0.3 and evidence.prompt > 0)
    return Finding.AGREES if agrees and evidence.turned > SLIGHT / 2 else None


class ConventionWatch:
    """A finding stands until the evidence is clear for another."""

    def __init__(self, inputs: Inputs, unit: str) -> None:
        self.finding: Finding | None = None
        self.evidence = Evidence()  # that the finding rests on
        self.fault: Fault | None = None
        self.lag = -1  # ticks by which the yaw rate follows the wheel; negative until it is known
        self._inputs = inputs
        native = "wheel_deg" if inputs.steering.signals else "wheel_rad"
        self._unit = unit or resolved_unit(inputs.steering.unit, native)
        self._last_right: Evidence | None = None
        # By tick: changes by the wheel, the yaw rate and the heading; speed, angle and yaw rate.
        self._history: Array = np.zeros((6, MAX_SHIFT + LONG))
        self._new: list[tuple[float, ...]] = []  # not yet in the history
        self._count = 0  # of its ticks that no fault has spoilt
        self._filters: tuple[float, ...] = ()
        self._yaw, self._judged = math.nan, 0
        self._suspected_lag = math.inf
        self._low, self._high = math.inf, -math.inf  # of all angles

    def forget(self) -> None:
        """Start the longer windows afresh, since a fault has spoilt them."""
        self._count = -len(self._new)

    def clear_fault(self) -> None:
        """Steering fits the car's learnt response again, which shows sooner than a correlation."""
        if self._last_right and self.finding not in (Finding.AGREES, Finding.LATE):
            self._find(Finding.AGREES, self._last_right)

    def update(self, state: State, angle: float, usable: bool, calm: bool) -> None:
        """While the comparison is `calm`, a finding of agreement is seldom looked at again."""
        speed, turn, self._yaw = state.speed, state.yaw - self._yaw, state.yaw
        # Only forward driving counts: a unit that is mounted backwards seems to reverse.
        if not (usable and state.continuous and speed >= MIN_SPEED and turn == turn):
            self._filters = ()
            return
        ratio, per_rate = self._inputs.steering.ratio, self._inputs.vehicle.wheelbase / speed
        gyro = ratio * math.atan(per_rate * state.yaw_rate)
        heading = ratio * math.atan(per_rate * math.remainder(turn, math.tau) * RATE)
        # A band-pass for each of the three angles: a quick low-pass, less a slow one of that.
        a, b, c, slow_a, slow_b, slow_c = self._filters or (angle, gyro, gyro) * 2
        a, b, c = a + QUICK * (angle - a), b + QUICK * (gyro - b), c + QUICK * (heading - c)
        da, db, dc = a - slow_a, b - slow_b, c - slow_c
        self._filters = a, b, c, slow_a + SLOW * da, slow_b + SLOW * db, slow_c + SLOW * dc
        # Times the speed, so that a crawl, which is noisy, counts for little.
        self._new.append((da * speed, db * speed, dc * speed, speed, a, state.yaw_rate))
        settled = calm and self.finding is Finding.AGREES and self._suspected_lag == math.inf
        if len(self._new) >= (SELDOM if settled and self.lag >= 0 else OFTEN):
            new, self._new = np.array(self._new).T, []
            self._history = np.concatenate([self._history[:, new.shape[1] :], new], axis=1)
            self._count = min(self._count + new.shape[1], LONG)
            if not self._low < 0 < self._high:
                self._watch_sides()
            if self.fault is not UNSIGNED and self._history[3, -RECENT]:  # once that is filled
                self._judge(calm or not self._last_right, timed=not state.yaw_rate_delay)

    def _judge(self, calm: bool, timed: bool) -> None:
        """A turning from positions is not `timed` well enough to call either signal late."""
        finding = judge(evidence := self._weigh(RECENT))
        late = finding is Finding.LATE
        suspected, self._suspected_lag = self._suspected_lag, evidence.lag if late else math.inf
        if late and calm and abs(evidence.lag - suspected) > 2:  # it must show twice in a row
            return
        if evidence.best > 0.85 and evidence.moved and finding in (None, Finding.AGREES):
            self._follow_lag(evidence.lag)

        # Longer windows show faint evidence. They change slowly, so every other time will do.
        self._judged += 1
        for count in sorted({min(self._count, MEDIUM), self._count}):
            if not finding and count > RECENT and self._judged % 2 == 0:
                finding = judge(evidence := self._weigh(count))

        if finding is Finding.AGREES:
            if 1 / ORDINARY < evidence.excess < ORDINARY and evidence.lag >= EARLIEST:
                self._last_right = evidence
            elif self.fault:  # only an ordinary agreement ends a fault
                return
        if finding and (timed or finding is not Finding.LATE):
            self._find(finding, evidence)

    def _weigh(self, count: int) -> Evidence:
        rows = self._history[:, -count - MAX_SHIFT :]
        gyro, heading = rows[1, MAX_SHIFT:], rows[2, MAX_SHIFT:]
        noisy = gyro @ gyro > 1.5 * (heading @ heading) > 0
        gain = self._inputs.steering.ratio * self._inputs.vehicle.wheelbase / PER_SECOND
        return weigh(rows.take([0, 2 if noisy else 1, 3], axis=0), count, gain)

    def _follow_lag(self, lag: int) -> None:
        if EARLIEST <= lag <= LATEST:
            lag = max(lag, 0)
            self.lag = lag if self.lag < 0 else self.lag + (lag > self.lag) - (lag < self.lag)

    def _watch_sides(self) -> None:
        """Until the angle has been on both sides of zero, it may be a size without its sign."""
        angles = self._history[4, self._history[3] > 0]
        self._low, self._high = min(self._low, angles.min()), max(self._high, angles.max())
        one_sided = not self._low < 0 < self._high
        unsigned = one_sided and (self.fault is UNSIGNED or self._is_unsigned())
        self.fault = UNSIGNED if unsigned else self._explain()

    def _is_unsigned(self) -> bool:
        """The angle comes down to zero but never crosses it, and follows the turning's size."""
        speed, angle, rate = self._history[3:, self._history[3] > 0]
        least, most = sorted((abs(self._low), abs(self._high)))
        if min((rate > TURNING).sum(), (rate < -TURNING).sum()) < 15 or not least < most / 8:
            return False
        turn = rate * (1 / speed + speed / CHARACTERISTIC_SPEED**2)
        _, signed, unsigned = np.corrcoef([np.abs(angle), turn, np.abs(turn)])[0]
        return bool(unsigned > 0.85 and 2 * (1 - unsigned) < 1 - abs(signed))

    def _find(self, finding: Finding, evidence: Evidence) -> None:
        if self.finding and finding is not self.finding:
            self.forget()
        self.finding, self.evidence = finding, evidence
        self.fault = self._explain()

    def _explain(self) -> Fault | None:
        if self.finding is Finding.SCALED:
            excess = self.evidence.excess
            size = f"{excess:.0f} times larger" if excess > 1 else f"{1 / excess:.0f} times smaller"
            return self.wrong_scale(f"steering is {size} than the yaw rate implies", excess)
        if self.finding is Finding.LATE:
            return self._late(self.evidence.lag * PERIOD)
        if self.finding is Finding.UNRELATED:
            return Fault("steering does not follow the car's turning: it is some other signal")
        return self._mirrored() if self.finding is Finding.MIRRORED else None

    def _late(self, lag: float) -> Fault:
        role, other = ("steering", "navigation") if lag < 0 else ("navigation", "steering")
        late = abs(lag - USUAL_LAG)
        offset = round(getattr(self._inputs, role).time_offset - late, 3)
        reason = f"{role} is about {late:.1f} s late: the {other} shows each turn that much sooner"
        return Fault(reason, role, ((f"{role}.time_offset", offset),))

    def _mirrored(self) -> Fault:
        reason = (
            "steering goes left when the car turns right. The data cannot tell whether steering or "
            "navigation is mirrored"
        )
        if not self._low < 0 < self._high:  # it may yet prove to be a size without its sign
            return Fault(reason, "")
        if self._last_right:
            return Fault("steering has become mirrored: it goes left when the car turns right")
        reason += (
            ". A north-east-down world needs navigation.axes:=ned, and a yaw rate that is positive "
            "to the right yaw_rate.scale:=-1; else it is steering"
        )
        return Fault(reason, "", (("steering.sign", -self._inputs.steering.sign),))

    def wrong_scale(self, cause: str, excess: float) -> Fault:
        settings = self._inputs.steering
        if self._last_right:  # no setting suits both the drive so far and the rest
            return Fault(cause)
        if unit := better_unit(settings, self._unit, excess):
            return Fault(cause, remedy=(("steering.unit", unit),))
        if LEAST_RATIO <= (ratio := round(settings.ratio * excess, 2)) < settings.ratio:
            return Fault(f"{cause}, as in a go-kart", remedy=(("steering.ratio", ratio),))
        scale = float(f"{settings.scale / excess:.3g}")
        reason = f"{cause}, which no steering.unit explains"
        return Fault(reason, remedy=(("steering.scale", scale),) if math.isfinite(scale) else ())
