"""The simulated people and their cars, and their drives as bags."""

from __future__ import annotations

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from driver_tl_ros.experiments.steering import drives as experiments
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import LaneChange, Sample
from simulation.car import Model
from simulation.closed_loop import Motion, drive
from simulation.course import Course
from simulation.driver import Style
from simulation.journey import Journey, travel
from simulation.routes import demo_course, overtaking_course, source_course
from simulation.sensors import sense

EPOCH = 1_700_000_000.0  # the first stamp of every drive
SOURCE_DRIVERS = 8
LOOSE_WHEELS = (6, 7)  # these drivers let the road move the wheel, as a lane keeper does
STUDIED_DRIVERS = 4  # whose overtaking is shipped for `driver-tl experiment simulated`
DEMO_SEED = 7

# Brisker across the road, and more deliberate with the wheel, than `Style.draw` ever gives.
DEMO_STYLE = Style(
    preview=1.9,
    anticipation=0.05,
    delay=0.15,
    arm=15.0,
    movement=0.68,
    tolerance=0.5,
    fluency=0.3,
    noise=0.8,
    kick=0.1,
    sideways=1.35,
    patience=6.5,
    pace=1.08,
)
DEMO_CAR = Model(2, wheelbase=2.7, ratio=15.0, understeer=0.002)


@dataclass(frozen=True)
class Drive:
    journey: Journey
    motion: Motion
    samples: list[Sample]

    def write(self, bag: Path) -> None:
        shutil.rmtree(bag, ignore_errors=True)
        write_bag(bag, self.samples, custom_data={"simulated": "true"})

    def studied(self, driver: str) -> experiments.Drive:
        labels = [
            LaneChange(_stamp(a), _stamp(b), side) for a, b, side in self.journey.lane_changes
        ]
        return experiments.Drive(driver, driver, self.samples, labels)

    def write_truth(self, path: Path) -> None:
        """The lane changes, and when each scenario begins, as stamps."""
        truth = {
            "lane_changes": [
                {"start": _stamp(start), "end": _stamp(end), "direction": direction}
                for start, end, direction in self.journey.lane_changes
            ],
            "scenarios": [
                {"start": _stamp(start), "name": name} for start, name in self.journey.scenarios
            ],
        }
        path.write_text(json.dumps(truth, indent=1) + "\n")


def simulate(course: Course, style: Style, car: Model, rng: np.random.Generator) -> Drive:
    journey = travel(course, style, rng)
    motion = drive(journey.ego, style, car, rng)
    return Drive(journey, motion, sense(motion, journey.others, EPOCH, rng))


def demo_drive(seed: int = DEMO_SEED) -> Drive:
    rng = np.random.default_rng([0, seed])
    return simulate(demo_course(rng), DEMO_STYLE, DEMO_CAR, rng)


def source_drives(number: int) -> dict[str, Drive]:
    """One driver in one car: a tour of all kinds of road, and a drive full of lane changes."""
    rng = np.random.default_rng([1, number])
    car = Model(
        commonroad_id=number % 3 + 1,
        wheelbase=rng.uniform(2.45, 3.05),
        ratio=rng.uniform(13, 17.5),
        understeer=rng.uniform(0.001, 0.0035),
    )
    tour, style = source_course(rng), Style.draw(rng)
    if number in LOOSE_WHEELS:
        style = replace(style, kick=1.0)
    return {
        "tour": simulate(tour, style, car, rng),
        "overtaking": simulate(overtaking_course(rng), style, car, rng),
    }


def _stamp(time: float) -> float:
    return round(EPOCH + time, 1)
