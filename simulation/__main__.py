"""`python -m simulation` rebuilds the built-in data. Every part is seeded."""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.progress import track

from driver_tl_ros.evaluation.datasets import simulated
from simulation import BUILD, ROOT, drives, sites, source


def _demo(build: Path, data: Path) -> None:
    drive = drives.demo_drive()
    drives.write(data / "demo", drive.samples)
    drive.write_truth(data / "demo_truth.json")


def _drivers(build: Path, data: Path) -> None:
    shutil.rmtree(build / "drivers", ignore_errors=True)
    for number in track(range(len(source.SENSORS)), "Drivers"):
        for name, samples in source.recordings(number):
            drives.write(build / "drivers" / f"driver_{number:02}" / name, samples)


def _overtaking(build: Path, data: Path) -> None:
    numbers = track(source.STUDIED_DRIVERS, "Overtaking")
    studied = [source.overtaking(number).studied(f"driver_{number}") for number in numbers]
    simulated.save(studied, data / simulated.BUILT_IN.name)


def _source(build: Path, data: Path) -> None:
    bags = sorted((build / "drivers").glob("driver_*"))
    command: list[Path | str] = [Path(sys.executable).with_name("driver-tl"), "train-source", *bags]
    subprocess.run([*command, "--out", data / "source.npz"], check=True)


def _traffic(build: Path, data: Path) -> None:
    for index, site in enumerate(track(sites.SITES, "Traffic")):
        for number in range(sites.RECORDINGS):
            path = build / "traffic" / site / f"vehicle_tracks_{number:03}.csv"
            sites.record(site, np.random.default_rng([2, index, number]), path)


def _trajectory(build: Path, data: Path) -> None:
    from simulation import traffic_weights

    traffic_weights.build(sorted((build / "traffic").iterdir()), data / "traffic.npz")


def _detector(build: Path, data: Path) -> None:
    from simulation import detector

    detector.train(data / "lane_changes.npz")


def _intent(build: Path, data: Path) -> None:
    from simulation import intent

    intent.train(data / "intent.npz")


PARTS: dict[str, Callable[[Path, Path], None]] = {
    "demo": _demo,
    "drivers": _drivers,
    "overtaking": _overtaking,
    "source": _source,
    "traffic": _traffic,
    "trajectory": _trajectory,
    "detector": _detector,
    "intent": _intent,
}


def main(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}. Default: all.")
    ] = None,
    build: Annotated[Path, typer.Option(help="For the training data.")] = BUILD,
    data: Annotated[Path, typer.Option(help="For what is shipped.")] = ROOT / "driver_tl_ros/data",
) -> None:
    """Rebuild the simulated data that driver_tl_ros ships."""
    if unknown := set(parts or ()) - set(PARTS):
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(PARTS)}")
    for name, make in PARTS.items():
        if not parts or name in parts:
            print(f"Building {name}")
            make(build, data)


if __name__ == "__main__":
    typer.run(main)
