"""Faults of real cars, put into the samples of a sound drive."""

import math

import numpy as np

from driver_tl_ros.parameters.loading import load
from driver_tl_ros.samples import Navigation, State, Steering
from driver_tl_ros.signals.aligner import Aligner
from driver_tl_ros.signals.checks.check import SignalCheck

INVALID = math.radians(819.1)


class Checked:
    """States or samples through the signal check. Arrays have one entry a tick."""

    def __init__(self, items, *overrides, unit="", speed_unit="auto"):
        aligner, self.check = Aligner(), SignalCheck(load(None, overrides), unit, speed_unit)
        self.states = [s for i in items for s in ([i] if isinstance(i, State) else aligner.add(i))]
        self.verdicts = [self.check.update(state) for state in self.states]
        self.verdict = self.check.verdict
        self.beliefs = {each.belief for each in self.verdicts}
        self.time, self.angle = np.array([state[:2] for state in self.states]).T
        self.withheld = np.array([each.rejected for each in self.verdicts])
        self.reasons = " ".join({each.message for each in self.verdicts if each.rejected})

    @property
    def learnt(self):
        """What a learner keeps if it follows `believed_until`."""
        kept, first = np.zeros(len(self.time), bool), 0
        for tick, verdict in enumerate(self.verdicts):
            kept[first : tick + 1] = self.time[first : tick + 1] <= verdict.believed_until
            first = tick + 1 if verdict.rejected else first
        return kept

    def errors(self, sound):
        """Degrees from the angle of the `sound` samples."""
        return np.degrees(np.abs(self.angle - [*map(true_angle(sound), self.time)]))


def true_angle(samples):
    """The angle as a function of time."""
    times, angles = np.array([each for each in samples if isinstance(each, Steering)]).T.copy()
    return lambda time: float(np.interp(time, times, angles))


def spoilt(samples, kind, start=-math.inf, end=math.inf, size=1.0):
    """`size` is radians for a step or a spike, rad/s for a drift, seconds late, or a factor."""
    truth, rng = true_angle(samples), np.random.default_rng(0)
    start = max(start, samples[0].time)
    false = {
        "stuck": lambda time, angle: truth(start),
        "flickering": lambda time, angle: truth(start) + math.radians(0.1) * rng.integers(2),
        "zero": lambda time, angle: 0.0,
        "invalid": lambda time, angle: INVALID,
        "stepped": lambda time, angle: angle + size,
        "drifting": lambda time, angle: angle + size * (time - start),
        "spiked": lambda time, angle: angle + size * ((time - start) % 3 < 0.3),
        "mirrored": lambda time, angle: -angle,
        "unsigned": lambda time, angle: abs(angle),
        "scaled": lambda time, angle: angle * size,
        "late": lambda time, angle: truth(time - size),
        "interpolated": lambda time, angle: (
            truth(time // size * size) * (1 - time / size % 1)
            + truth((time // size + 1) * size) * (time / size % 1)
        ),
        "mixed": lambda time, angle: angle,
    }[kind]
    result = [
        s._replace(angle=false(*s)) if isinstance(s, Steering) and start <= s.time < end else s
        for s in samples
    ]
    if kind == "mixed":  # a second publisher sends zeros at about 10 Hz
        times = np.arange(start + 0.003, min(end, samples[-1].time), 0.1013)
        result = sorted(result + [Steering(t, 0.0) for t in times.tolist()], key=lambda s: s.time)
    return result


def navigated(samples, change):
    """With `change` applied to each navigation sample."""
    return [change(each) if isinstance(each, Navigation) else each for each in samples]
