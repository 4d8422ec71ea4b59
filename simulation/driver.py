"""Human-like steering: a delayed, noisy wish, met by separate movements of a lagging arm.

People do not turn the wheel continuously. They hold it until the evidence of an error has built
up, and then make one smooth movement of about half a second, which overlaps with the next in a
tight bend. Recorded steering is a staircase for that reason.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from simulation.car import STEP

ARM_DAMPING = 0.75
FORGETTING = 1.5  # seconds in which evidence fades
FRICTION = math.radians(0.25)  # the column sticks until the arm is this far ahead of it
KICK_TIME = 0.5  # seconds in which the hands take a bump back
MISJUDGEMENT_TIME = 0.7  # seconds for which a misjudged angle persists


@dataclass(frozen=True)
class Style:
    preview: float  # seconds ahead at which an error should be gone
    anticipation: float  # seconds early (or, negative, late) into a bend
    delay: float  # seconds from eye to hand
    arm: float  # natural frequency, rad/s
    movement: float  # seconds that one movement takes
    tolerance: float  # degree-seconds of error that prompt a movement, in town
    fluency: float  # share of the steering that is continuous
    noise: float  # degrees by which the wish is misjudged, in town
    kick: float  # degrees by which bumps turn the wheel in the hands, at speed
    sideways: float  # m/s across the road in a lane change
    patience: float  # seconds between lane changes
    pace: float  # of the speed limit

    @staticmethod
    def draw(rng: np.random.Generator) -> Style:
        return Style(
            preview=rng.uniform(2.0, 3.0),
            anticipation=rng.uniform(-0.1, 0.15),
            delay=rng.uniform(0.12, 0.28),
            arm=rng.uniform(20, 38),
            movement=rng.uniform(0.25, 0.62),
            tolerance=rng.uniform(0.4, 1.4),
            fluency=rng.uniform(0, 0.5) ** 2,
            noise=rng.uniform(0.8, 2.0),
            kick=rng.uniform(0.2, 0.75) ** 2,
            sideways=rng.uniform(0.7, 1.3),
            patience=rng.uniform(6, 12),
            pace=rng.uniform(0.95, 1.1),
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

    def step(self, wish: float, speed: float) -> float:
        """The wheel's angle one STEP later, given the angle that the road asks for now."""
        style = self._style
        self._time += STEP
        # The faster the car, the more a degree matters; at a standstill the hands rest.
        degree = math.radians(min(speed / 2, 1.0) * 1.5 / (1 + (speed / 14) ** 2))
        self._misjudged = self._wandered(self._misjudged, MISJUDGEMENT_TIME)
        self._wishes.append(wish)
        seen = self._wishes[0] + style.noise * degree * self._misjudged
        self._fluent += (seen - self._fluent) * STEP / 0.15
        self._evidence += (seen - self._aim - self._evidence / FORGETTING) * STEP
        prompted = abs(self._evidence) > style.tolerance * degree
        if prompted and self._time >= self._free_at and speed > 0.2:
            self._move(seen - self._aim)
        self._movements = [move for move in self._movements if self._time < move[0] + move[1]]
        to_go = sum(
            size * (1 - _minimum_jerk((self._time - start) / duration))
            for start, duration, size in self._movements
        )
        command = style.fluency * self._fluent + (1 - style.fluency) * (self._aim - to_go)
        pull = style.arm * (command - self._angle) - 2 * ARM_DAMPING * self._rate
        self._rate += style.arm * pull * STEP
        self._angle += self._rate * STEP
        self._kicked = self._wandered(self._kicked, KICK_TIME)
        free = self._angle + math.radians(style.kick) * min(speed / 18, 1.0) * self._kicked
        self._wheel = min(max(self._wheel, free - FRICTION), free + FRICTION)
        return self._wheel

    def _wandered(self, value: float, seconds: float) -> float:
        """The next value of a noise of unit variance that fades in `seconds`."""
        fading = STEP / seconds
        return (1 - fading) * value + math.sqrt(2 * fading) * self._rng.normal()

    def _move(self, error: float) -> None:
        # Larger movements take longer, and none is quite the size that was meant.
        stretch = (1 + abs(error) / math.radians(8)) ** 0.25
        duration = self._style.movement * stretch * self._rng.lognormal(-0.1, 0.25)
        size = error * self._rng.normal(1, 0.35 / stretch)
        self._movements.append((self._time, duration, size))
        self._aim += size
        self._evidence = 0.0
        self._free_at = self._time + self._rng.uniform(0.12, 0.5)


def _minimum_jerk(phase: float) -> float:
    return phase**3 * (10 - 15 * phase + 6 * phase**2)
