"""Small made-up traffic for the trajectory tests. Points are complex."""

import numpy as np

from driver_tl_ros.samples import Navigation, Objects, Scene
from driver_tl_ros.trajectory.tracking.frames import Frame
from driver_tl_ros.trajectory.tracking.observer import labelled_windows
from driver_tl_ros.trajectory.tracking.windows import as_pairs


def road(age, number):
    """Two straight lanes each way."""
    lane = (number % 2 + 0.5) * 3.5
    return (-1) ** (number // 2) * ((12 + number % 5) * (age - 6) - 1j * lane)


def ring(age, number):
    """A roundabout, entered from four sides."""
    radius = 14 + 4 * (number % 2)
    return radius * np.exp(1j * (number * np.pi / 2 + (5 + 0.3 * (number % 5)) * age / radius))


def slalom(age, number):
    """Kinematics that the starting weights have never seen."""
    return 8 * age + 1j * (30 * (number % 6) + 2.5 * np.sin(1.3 * age + number))


def frames(layout, seconds, start=0.0, shift=0j):
    """A vehicle every 1.5 s, each in sight for 12 s."""
    for tick in range(round(start * 10), round((start + seconds) * 10)):
        numbers = range((tick - 120) // 15 + 1, tick // 15 + 1)
        points = np.array([layout((tick - 15 * n) / 10, n) for n in numbers])
        yield Frame(tick / 10, [f"{layout.__name__}{n}" for n in numbers], points + shift)


def scene(frame, ego=0j, speed=0.0, yaw=0.0):
    unknown = np.full((len(frame.ids), 2), np.nan)
    points = as_pairs(np.asarray(frame.points, complex))
    objects = Objects(frame.time, True, tuple(frame.ids), points, unknown[:, 0], unknown)
    return Scene(
        objects, Navigation(frame.time, ego.real, ego.imag, yaw, speed, 0), frame.continuous
    )


def play(predictor, scenes):
    """Every futures that the scenes complete."""
    samples = (sample for each in scenes for sample in (each.ego, each.objects))
    return [futures for sample in samples for futures in predictor.update(sample)]


def from_a_car(seconds, objects, ego=lambda time: 15 * time + 0j, noise=0.0, **reported):
    """Samples of a car at `ego(time)`, which sees the world points `objects(time)`, by id.

    `reported` are fields of Objects, or functions of the time that give them.
    """
    rng = np.random.default_rng(0)
    for time in (np.arange(round(10 * seconds)) / 10).tolist():
        early, late = ego(time) - ego(time - 0.01), ego(time + 0.01) - ego(time)
        place, yaw = complex(ego(time)), float(np.angle(early + late))
        yaw_rate = float(np.angle(late * np.conj(early))) / 0.01
        yield Navigation(time, place.real, place.imag, yaw, abs(late) / 0.01, yaw_rate)
        seen = objects(time)
        points = (np.array(list(seen.values()), complex) - place) * np.exp(-1j * yaw)
        points = as_pairs(points) + rng.normal(0, noise, (len(seen), 2))
        unknown = np.full((len(seen), 2), np.nan)
        fields = {k: np.array(v(time) if callable(v) else v) for k, v in reported.items()}
        yield Objects(time, False, tuple(seen), points, unknown[:, 0], unknown)._replace(**fields)


def windows(layout, seconds=30):
    return labelled_windows(frames(layout, seconds), 2)


def write_csv(path, recorded):
    rows = [
        (key, round(frame.time * 10) + 1, point)
        for frame in recorded
        for key, point in zip(frame.ids, frame.points, strict=True)
    ]
    lines = [f"{key},{n},{100 * n},car,{p.real:.3f},{p.imag:.3f}\n" for key, n, p in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("track_id,frame_id,timestamp_ms,agent_type,x,y\n" + "".join(lines))
    return path
