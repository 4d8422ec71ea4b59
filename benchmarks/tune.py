"""Tune the steering predictor's constants on the development drives.

Run `python -m benchmarks.tune PATH...`, with paths as for `driver-tl evaluate`. Drivers whom a
public data set holds out are not read. Each constant in turn is multiplied and divided by a step,
and keeps the value with the lowest loss. The result is printed, to be written into the source.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import typer

from driver_tl_ros.evaluation import drivers
from driver_tl_ros.evaluation.drivers import StudiedDrive
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.samples import RATE
from driver_tl_ros.steering import adaptation, source
from driver_tl_ros.steering.drive import run
from driver_tl_ros.steering.features import RoadBlock, VehicleBlock, WheelBlock
from driver_tl_ros.steering.results import REPORTED_STEPS
from driver_tl_ros.steering.scoring import accuracy

OWNERS: dict[str, Any] = {
    "WheelBlock": WheelBlock,
    "RoadBlock": RoadBlock,
    "VehicleBlock": VehicleBlock,
    "source": source,
    "adaptation": adaptation,
}
CONSTANTS = [
    *(
        f"{name}.{n}"
        for name in ("WheelBlock", "RoadBlock", "VehicleBlock")
        for n in vars(OWNERS[name])
        if "SIZE" in n
    ),
    "source.OUTLIER",
    "source.SIMULATED_NOISE",
    *(f"adaptation.{name}" for name in ("SOURCE_ROWS", "RIDGE", "NEAREST_SPREAD", "MEMORY")),
    *(f"adaptation.{name}" for name in ("FAMILIAR_ROWS", "MIX_MEMORY", "MIX_PRIOR")),
    *(f"adaptation.{name}" for name in vars(adaptation) if "_SHARE_" in name),
]
NEXT_DRIVE = 120 * RATE  # ticks that are scored with a profile
# Each error over the frozen source's, or over that without a profile, costs extra beyond this.
HARMLESS, HARM_WEIGHT = 1.03, 10.0
PROFILE_WEIGHT = 0.3
LEAST_GAIN = 4e-4


def driver_losses(drives: list[StudiedDrive], values: Mapping[str, float]) -> list[float]:
    """For each of one driver's drives: the mean log of its error over hold's, plus the harm."""
    with ExitStack() as patches:
        for name, value in values.items():
            owner, constant = name.split(".")
            patches.enter_context(patch.object(OWNERS[owner], constant, value))
        method, profile, losses = adaptation.AdaptiveIWGPR.of(source.load()), None, []
        for drive in (each.observed for each in drives):

            def error(change: Any, ticks: int | None = None, came: Any = drive.change) -> Any:
                return accuracy(change[:ticks], came[:ticks], 0.0).mse_over_hold[REPORTED_STEPS]

            alone = run(drive, method)
            ratios = [error(alone.change) / error(alone.source_change)]
            loss = np.log(error(alone.change))
            if profile:
                helped = run(drive, method, profile, drive.time[:NEXT_DRIVE][-1]).change
                ratios.append(error(helped, NEXT_DRIVE) / error(alone.change, NEXT_DRIVE))
                loss += PROFILE_WEIGHT * np.log(ratios[-1])
            loss += HARM_WEIGHT * np.log(np.maximum(ratios, HARMLESS) / HARMLESS).sum(axis=0)
            losses.append(float(np.nanmean(loss)))
            profile = profile.merged(alone.profile) if profile else alone.profile
    return losses


def main(
    paths: list[Path],
    only: Annotated[str, typer.Option(help="Constants whose names hold this text.")] = "",
    step: float = 1.7,
    roads: Annotated[str, typer.Option(help="As for `driver-tl evaluate`.")] = "default",
) -> None:
    fleet = Fleet()
    listed = [each for each in drivers.find(paths, fleet) if not each.group.endswith("held out")]
    studied = list(drivers.observe_all(listed, Parameters(), fleet, roads)[0].values())
    groups = [drive.group for drives in studied for drive in drives]

    def loss(values: Mapping[str, float]) -> float:
        """Each data set counts alike."""
        losses = fleet.map(partial(driver_losses, values=values), studied, "Driving")
        return float(pd.Series(np.concatenate(losses)).groupby(groups).mean().mean())

    values: dict[str, float] = {}
    print(f"loss {(best := loss(values)):.4f}")
    for name in (each for each in CONSTANTS if only in each):
        owner, constant = name.split(".")
        present = getattr(OWNERS[owner], constant)
        highest = 1.0 if "SHARE" in name else np.inf
        tried = {
            v: loss({**values, name: v}) for v in (present / step, min(present * step, highest))
        }
        value = min(tried, key=tried.__getitem__)
        if max(abs(each - best) for each in tried.values()) < LEAST_GAIN:
            print(f"{name} changes nothing")
        elif tried[value] < best - LEAST_GAIN:
            values[name], best = value, tried[value]
            print(f"{name} = {value:.3g}, in place of {present:g}: loss {best:.4f}")
        else:
            print(f"{name} stays at {present:g}")


if __name__ == "__main__":
    typer.run(main)
