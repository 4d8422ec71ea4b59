"""One simulated drive, from a course to a bag, and the demo drive."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driver_tl_ros.evaluation.datasets.drives import Drive
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import LaneChange, Sample
from simulation.car import Model
from simulation.closed_loop import TrueMotion, drive
from simulation.course import Course
from simulation.driver import Style
from simulation.journey import Journey, travel
from simulation.routes import demo_course
from simulation.sensors import EPOCH, Sensors, sense

DEMO_SEED = 0  # gives early lane changes, and 90 s or more of each scenario

# Brisker across the road, and more deliberate with the wheel, than `Style.draw` ever gives.
DEMO_STYLE = Style(
    preview=1.9,
    anticipation=0.05,
    turn_in=1.03,
    rounding=0.55,
    headway=3.0,
    overshoot=0.2,
    strain=2.0,
    delay=0.15,
    arm=15.0,
    movement=0.68,
    tolerance=0.3,
    fluency=0.4,
    noise=0.45,
    kick=0.15,
    sideways=1.35,
    patience=6.5,
    pace=1.14,
)
DEMO_CAR = Model(2, wheelbase=2.7, ratio=15.0, understeer=0.002)


@dataclass(frozen=True)
class SimulatedDrive:
    journey: Journey
    motion: TrueMotion
    samples: list[Sample]

    def studied(self, driver: str) -> Drive:
        labels = [
            LaneChange(_stamp(a), _stamp(b), side) for a, b, side in self.journey.lane_changes
        ]
        return Drive(driver, driver, self.samples, labels)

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


def write(bag: Path, samples: Iterable[Sample]) -> None:
    shutil.rmtree(bag, ignore_errors=True)
    write_bag(bag, samples, custom_data={"simulated": "true"})


def simulate(
    course: Course, style: Style, car: Model, sensors: Sensors, rng: np.random.Generator
) -> SimulatedDrive:
    journey = travel(course, style, rng)
    motion = drive(journey.ego, style, car, rng)
    return SimulatedDrive(journey, motion, sense(motion, journey, sensors, rng))


def demo_drive(seed: int = DEMO_SEED) -> SimulatedDrive:
    rng = np.random.default_rng([0, seed])
    return simulate(demo_course(), DEMO_STYLE, DEMO_CAR, Sensors(), rng)


def _stamp(time: float) -> float:
    return round(EPOCH + time, 1)
