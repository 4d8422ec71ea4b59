"""`python -m simulation.realism FOLDER` compares the source drivers' steering with real logs."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation.datasets import logs
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Navigation, Sample, Steering
from simulation import BUILD
from simulation.realism import comparison
from simulation.realism.statistics import WheelLog, by_kind


def main(
    folder: Annotated[Path, typer.Argument(help="CSV logs with time, steering and speed.")],
    simulated: Annotated[Path, typer.Option(help="A folder of bags for each driver.")] = BUILD
    / "drivers",
    out: Annotated[Path, typer.Option(help="For the table and the figure.")] = Path("out/realism"),
) -> None:
    """Show real and simulated steering side by side."""
    try:
        real = by_kind(_log(drive.samples) for drive in logs.load(folder))
        bags = sorted(simulated.glob("*/*/metadata.yaml"))
        if not bags:
            raise UserError(f"{simulated} holds no drivers: run `python -m simulation drivers`")
        if not real:
            raise UserError(f"the logs in {folder} have no 10 s in which the car keeps moving")
        ours = by_kind(_log(_samples(bag.parent)) for bag in bags)
    except UserError as error:
        raise typer.BadParameter(str(error)) from error
    sets = {"real": real, "simulated": ours}
    table = comparison.table(sets)
    table.show()
    table.save(out)
    comparison.figure(sets).savefig(out / "realism.png", dpi=90)
    typer.echo(f"Wrote {out}")


def _samples(bag: Path) -> Iterable[Sample]:
    return (sample for _, sample in Recording(bag, Inputs(), ("steering", "navigation")).samples())


def _log(samples: Iterable[Sample]) -> WheelLog:
    angles, speeds = [], []
    for sample in samples:
        if isinstance(sample, Steering):
            angles.append((sample.time, sample.angle))
        elif isinstance(sample, Navigation):
            speeds.append((sample.time, sample.speed))
    return WheelLog.resampled(np.array(angles), np.array(speeds))


if __name__ == "__main__":
    typer.run(main)
