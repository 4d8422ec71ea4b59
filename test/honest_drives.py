"""Drives of a single-track car whose driver keeps to a path against wind and banking."""

import math

import numpy as np
from scipy.signal import lfilter

from driver_tl_ros.parameters.inputs import NavigationInput
from driver_tl_ros.samples import Navigation, State, Steering
from driver_tl_ros.signals.navigation.reckoner import Reckoner

STEP = 0.02
MASS, INERTIA, FRONT, REAR = 1600.0, 2600.0, 1.2, 1.5


def wander(rng, count, size, seconds):
    keep = math.exp(-STEP / seconds)
    return lfilter([size * math.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=count))


def drive(
    seed=0,
    seconds=60,
    speed=25.0,
    lane_changes=(),
    bend=0.0,
    gusts=0.0,
    bank=0.0,
    understeer=0.002,
    ratio=15.0,
    offset=0.0,
    delay=0.0,
    gyro_noise=0.001,
):
    """10 Hz states. `gusts` and `bank` are m/s^2, and `delay` is the yaw's lag in seconds."""
    rng = np.random.default_rng(seed)
    time = np.arange(0, seconds + 2, STEP)
    wind, slope = wander(rng, len(time), gusts, 1.5), wander(rng, len(time), bank, 10.0)
    tremor = wander(rng, len(time), 0.0003, 0.5)
    curvature = bend * np.clip((time - 10) / 3, 0, 1)
    for index, start in enumerate(lane_changes):
        phase = np.clip((time - start) / 6, 0, 1)
        curvature += (-1) ** index * 3.5 * math.tau / (6 * speed) ** 2 * np.sin(math.tau * phase)
    rear_grip, wheelbase = 130e3, FRONT + REAR
    front_grip = REAR / (understeer * wheelbase**2 / MASS + FRONT / rear_grip)
    gain = wheelbase * (1 + understeer * speed**2)
    slip = rate = yaw = error = heading = tyre = 0.0
    rows = []
    for k in range(len(time)):
        wish = gain * (curvature[k] - (0.3 * error + speed * heading + slip) / speed**2)
        tyre += (wish + tremor[k] - tyre) * STEP / 0.3
        front = front_grip * (tyre - (slip + FRONT * rate) / speed)
        rear = -rear_grip * (slip - REAR * rate) / speed
        slip += STEP * ((front + rear) / MASS - speed * rate + wind[k] + slope[k])
        rate += STEP * (FRONT * front - REAR * rear + 0.5 * MASS * wind[k]) / INERTIA
        yaw += STEP * rate
        heading += STEP * (rate - speed * curvature[k])
        error += STEP * (speed * heading + slip)
        rows.append((tyre * ratio + offset, yaw, rate))
    track = np.cumsum(np.exp(1j * np.array(rows)[:, 1])) * speed * STEP
    states = []
    for tick in range(seconds * 10):
        k = 50 + 5 * tick
        late = k - round(delay / STEP)
        (_, yaw, rate), x, y = rows[late], float(track[late].real), float(track[late].imag)
        rate += gyro_noise * rng.normal()
        states.append(State(tick / 10, rows[k][0], x, y, yaw, speed, rate, continuous=tick > 0))
    return states


def steered(angle, speed, seconds=60, rate=50, ratio=15.0, understeer=0.0016, heading=0.7):
    """Samples of a car whose wheel and speed are these functions of an array of times."""
    time = np.arange(seconds * rate) / rate
    wheel, speeds = angle(time) + 0 * time, speed(time) + 0 * time
    keep = math.exp(-1 / rate / 0.12)
    tyre = lfilter([1 - keep], [1, -keep], wheel / ratio)
    yaw_rate = speeds * np.tan(tyre) / (FRONT + REAR) / (1 + understeer * speeds**2)
    yaw = heading + np.cumsum(yaw_rate) / rate
    track = np.cumsum(speeds * np.exp(1j * yaw)) / rate
    yaw_rate += np.random.default_rng(0).normal(0, 0.002, len(time))
    wheel = np.round(wheel / math.radians(0.1)) * math.radians(0.1)
    table = np.column_stack([100 + time, wheel, track.real, track.imag, yaw, speeds, yaw_rate])
    return as_samples(State(*row) for row in table.tolist())


def winding(seconds=60, speed=12.0, **car):
    """A country road, which bends both ways every few seconds."""
    return steered(
        lambda t: 0.5 * np.sin(0.6 * t) + 0.25 * np.sin(1.13 * t) + 0.2 * np.sin(0.17 * t),
        lambda t: speed * (1 + 0.1 * np.sin(0.2 * t)),
        seconds,
        **car,
    )


def as_samples(states):
    return [each for s in states for each in (Steering(*s[:2]), Navigation(s.time, *s[2:7]))]


def scaled(states, factor):
    return [state._replace(angle=state.angle * factor) for state in states]


def columns(samples):
    """Arrays of time, angle, x, y, yaw, speed and yaw rate."""
    return np.array([(*a, *b[1:6]) for a, b in zip(samples[::2], samples[1::2], strict=True)]).T


def without_position(samples):
    """As a car gives them that has only a speed and a yaw rate."""
    reckoner = Reckoner(NavigationInput(), turns=True)
    result = []
    for each in samples:
        if isinstance(each, Navigation):
            reckoner.yaw_rate(each.time, each.yaw_rate)
            result += reckoner.speed(each.time, each.speed)
        else:
            result.append(each)
    return result
