"""Human-like steering: a delayed, noisy wish, met by separate movements of a lagging arm.

People do not turn the wheel continuously. They hold it until the evidence of an error has built
up, and then make one smooth movement of about half a second, which overlaps with the next in a
tight bend. Recorded steering is a staircase for that reason. A movement goes too far and comes
partly back, and the arm is less steady the harder the wheel pulls.

The constants and the ranges of `Style.draw` were tuned on the calibration logs that
docs/simulation.md names, by the statistics of `simulation.realism`.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from simulation.car import STEP

ARM_DAMPING = 0.75
FORGETTING = 1.5  # seconds in which evidence fades
FRICTION = math.radians(0.1)  # the column sticks until the arm is this far ahead of it
SHAKE_TIME, KICK_TIME = 0.08, 0.25  # seconds in which a bump turns the wheel, and is taken back
MISJUDGEMENT_TIME = 0.4  # seconds for which a misjudged angle persists
UNREST, UNREST_TIME = 0.45, 6.0  # log deviation and seconds of the spells of calm and unrest
LOAD_TIME = 1.0  # seconds in which the arm's steadiness follows its load


@dataclass(frozen=True)
class Style:
    preview: float  # seconds ahead at which an error should be gone
    anticipation: float  # seconds early (or, negative, late) into a bend
    turn_in: float  # share of a bend's curvature that is steered before any error shows
    rounding: float  # seconds over which corners are cut
    delay: float  # seconds from eye to hand
    arm: float  # natural frequency, rad/s
    movement: float  # seconds that one movement takes
    overshoot: float  # share of a small movement by which it goes too far before it comes back
    tolerance: float  # degree-seconds of error that prompt a movement, on a straight road in town
    fluency: float  # share of the steering that is continuous
    noise: float  # degrees by which the wish is misjudged, on a straight road in town
    strain: float  # by how many times themselves tolerance, noise and kick grow in a tight bend
    kick: float  # degrees by which bumps turn the wheel in the hands, likewise
    sideways: float  # m/s across the road in a lane change
    headway: float  # seconds behind a slower vehicle at which the driver pulls out
    patience: float  # seconds before returning to the right
    pace: float  # of the speed limit

    @staticmethod
    def draw(rng: np.random.Generator) -> Style:
        return Style(
            preview=rng.uniform(2.0, 3.0),
            anticipation=rng.uniform(-0.15, 0.2),
            turn_in=rng.uniform(0.95, 1.05),
            rounding=rng.uniform(0.35, 0.75),
            delay=rng.uniform(0.12, 0.28),
            arm=rng.uniform(20, 38),
            movement=rng.uniform(0.28, 0.55),
            overshoot=rng.uniform(0.1, 0.7),
            tolerance=rng.uniform(0.15, 0.5),
            fluency=rng.uniform(0.05, 0.5),
            noise=rng.uniform(0.2, 0.6),
            strain=rng.uniform(2.5, 9.0),
            kick=rng.uniform(0.15, 0.5),
            sideways=rng.uniform(0.6, 1.2),
            headway=rng.uniform(2.0, 3.2),
            patience=rng.uniform(6, 20),
            pace=rng.uniform(0.95, 1.15),
        )

    @property
    def lag(self) -> float:
        """Roughly the seconds from a wish to the wheel having followed it."""
        return (
            self.delay
            + 2 * ARM_DAMPING / self.arm
            + (1 - self.fluency) * (self.movement / 2 + 0.15)
        )


class Hands:
    def __init__(self, style: Style, rng: np.random.Generator) -> None:
        self._style, self._rng = style, rng
        self._wishes = deque([0.0], maxlen=round(style.delay / STEP))
        self._movements: list[tuple[float, float, float]] = []  # start, duration, size
        self._time = self._free_at = self._evidence = self._misjudged = 0.0
        self._aim = self._fluent = self._angle = self._rate = self._kicked = self._wheel = 0.0
        self._load = self._unrest = self._shaken = 0.0

    def step(self, wish: float, speed: float, cornering: float = 0.0) -> float:
        """The wheel's angle one STEP later, given the angle that the road asks for now.

        `cornering` is the car's sideways acceleration.
        """
        style = self._style
        self._time += STEP
        self._load += (abs(cornering) - self._load) * STEP / LOAD_TIME
        strain = 1 + style.strain * math.tanh(self._load) ** 2 * min(speed / 12, 1.0)
        self._unrest = self._wandered(self._unrest, UNREST_TIME)
        unrest = math.exp(UNREST * self._unrest)
        # The faster the car, the more a degree matters; at a standstill the hands rest.
        degree = math.radians(min(speed / 4, 1.0) * strain / (1 + (speed / 34) ** 2))
        self._misjudged = self._wandered(self._misjudged, MISJUDGEMENT_TIME)
        self._wishes.append(wish)
        seen = self._wishes[0] + style.noise * unrest * degree * self._misjudged
        self._fluent += (seen - self._fluent) * STEP / 0.15
        self._evidence += (seen - self._aim - self._evidence / FORGETTING) * STEP
        prompted = abs(self._evidence) > style.tolerance * degree
        if prompted and self._time >= self._free_at and speed > 0.2:
            self._move(seen - self._aim)
        self._movements = [move for move in self._movements if self._time < move[0] + move[1]]
        to_go = sum(
            size * (1 - _minimum_jerk(max(self._time - start, 0) / duration))
            for start, duration, size in self._movements
        )
        self._kicked = self._wandered(self._kicked, KICK_TIME)
        self._shaken += (self._kicked - self._shaken) * STEP / SHAKE_TIME
        kick = style.kick * unrest * degree * self._shaken
        command = style.fluency * self._fluent + (1 - style.fluency) * (self._aim - to_go) + kick
        pull = style.arm * (command - self._angle) - 2 * ARM_DAMPING * self._rate
        self._rate += style.arm * pull * STEP
        self._angle += self._rate * STEP
        self._wheel = min(max(self._wheel, self._angle - FRICTION), self._angle + FRICTION)
        return self._wheel

    def _wandered(self, value: float, seconds: float) -> float:
        """The next value of a noise of unit variance that fades in `seconds`."""
        fading = STEP / seconds
        return (1 - fading) * value + math.sqrt(2 * fading) * self._rng.normal()

    def _move(self, error: float) -> None:
        # Larger movements take longer, and none is quite the size that was meant.
        rng, large = self._rng, 1 + abs(error) / math.radians(10)
        duration = self._style.movement * large**0.35 * rng.lognormal(-0.1, 0.25)
        size = error * rng.normal(1, 0.35 / large)
        excess = size * rng.exponential(self._style.overshoot) / large
        back = self._time + duration * rng.uniform(0.8, 1.3)
        self._movements += [(self._time, duration, size + excess), (back, duration, -excess)]
        self._aim += size
        self._evidence = 0.0
        self._free_at = self._time + rng.uniform(0.12, 0.5)


def _minimum_jerk(phase: float) -> float:
    return phase**3 * (10 - 15 * phase + 6 * phase**2)
