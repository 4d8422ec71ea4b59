"""A driver steers a car along the path that they intend."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from driver_tl_ros.samples import PERIOD, Array
from simulation.car import STEP, Car, Model
from simulation.driver import Hands, Style
from simulation.noise import drift
from simulation.tracks import Track

GRID = 0.05  # metres between the points of the path
NEAREST_LOOK = 7.0  # metres; nobody aims at the bonnet
CAR_LAG = 0.1  # seconds from the wheel to the path
REAR_AXLE = 1.3  # metres behind the centre, which therefore swings into a turn that much early
GUSTS = 0.03  # m/s² sideways from wind and camber


@dataclass(frozen=True)
class TrueMotion:
    """The truth, every STEP."""

    times: Array
    angles: Array  # of the steering wheel
    poses: Array  # (n, 3) x, y and unwrapped yaw
    speeds: Array
    yaw_rates: Array
    errors: Array  # metres left of the intended path


def drive(intent: Track, style: Style, model: Model, rng: np.random.Generator) -> TrueMotion:
    frames = np.arange(len(intent.speeds)) * PERIOD
    times = np.arange(0, frames[-1] - 3, STEP)
    along = np.arange(0, intent.distances[-1], GRID)
    tangents = intent.path(along, 1)
    yaws = np.unwrap(np.arctan2(tangents[:, 1], tangents[:, 0]))
    path = np.column_stack([intent.path(along), yaws]).tolist()
    curvatures = np.gradient(yaws, GRID).tolist()
    wanted = [
        np.interp(times, frames, values)
        for values in (intent.distances, intent.speeds, np.gradient(intent.speeds, PERIOD))
    ]
    gusts = GUSTS * drift(len(times), 1 / STEP, rng)

    x, y = intent.positions[0]
    car, hands = Car(model, x, y, intent.yaws[0], intent.speeds[0]), Hands(style, rng)
    lead, index, rows = style.lag + CAR_LAG, 0, []
    for distance, speed, acceleration, gust in np.column_stack([*wanted, gusts]).tolist():
        x, y, yaw = path[index]
        ahead = (car.x - x) * math.cos(yaw) + (car.y - y) * math.sin(yaw)
        error = (car.y - y) * math.cos(yaw) - (car.x - x) * math.sin(yaw)
        behind = distance - index * GRID - ahead
        index = max(index + round(ahead / GRID), 0)

        # Where the car will be pointing by the time that the hands have acted.
        swerve = car.yaw_rate - curvatures[index] * car.speed
        bearing = car.yaw + car.slip - yaw + 0.4 * lead * swerve
        look = max(style.preview * car.speed, NEAREST_LOOK)
        bend = index + round(((lead + style.anticipation) * car.speed - REAR_AXLE) / GRID)
        correction = 2 * (error + look * bearing) / look**2
        curvature = style.turn_in * curvatures[max(bend, 0)] - correction
        gain = model.wheel_angle_per_curvature(car.speed)
        angle = hands.step(gain * curvature, car.speed, car.yaw_rate * car.speed)

        rows.append((angle, car.x, car.y, car.yaw, car.speed, car.yaw_rate, error))
        pedal = acceleration + 2 * (speed - car.speed) + behind
        car.step(angle + gain * gust / max(car.speed, 10.0) ** 2, pedal)
    table = np.array(rows)
    return TrueMotion(times, table[:, 0], table[:, 1:4], *table[:, 4:].T)
