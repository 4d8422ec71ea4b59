"""The transfer experiments: each driver from every other one, and from them all together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.experiments.steering import (
    delft,
    protocol,
    recorded,
    simulated,
    transfer_tables,
    uah,
)
from driver_tl_ros.experiments.steering.drives import Drive, shuffled
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Table

COUNTS = (2, 5, 10, 20)  # manoeuvres adapted on
MIN_TESTED = 4
MIN_MANOEUVRES = COUNTS[0] + MIN_TESTED  # of each driver
MAX_SOURCES = 8  # of one target, so that a fleet's cases grow only as its drivers do


def run_uah(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    drives = [drive for folder in _needed(data, "UAH-DriveSet") for drive in uah.load(folder)]
    note = "Steering is derived from the phone's yaw rate. Seeds after the first shuffle the trips."
    return study(
        "UAH-DriveSet", partial(shuffled, drives), uah.DEVELOPMENT, note, out, seeds, fleet
    )


def run_delft(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    load = partial(
        delft.load,
        _needed(data, "the Delft study")[0],
        obstacles=parameters.objects.topic != "none",
    )
    note = (
        "Measured in a simulator; the pose is integrated from steering. Seeds shuffle the trials."
    )
    return study("Delft", load, delft.DEVELOPMENT, note, out, seeds, fleet)


def run_simulated(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    note = "Simulated drivers. Each seed starts the drive at another place."
    return study("Simulated drivers", simulated.load, (), note, out, seeds, fleet)


def run_urban(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    folders = _needed(data, "each driver's bags")
    drives, problems = recorded.load(folders, parameters, fleet)
    note = (
        "Lane changes are model-labelled, by the detector. Seeds after the first shuffle the bags."
    )
    return study(
        "Recorded drivers", partial(shuffled, drives), (), note, out, seeds, fleet, problems
    )


def study(
    title: str,
    drives_for: Callable[[int], list[Drive]],
    development: Sequence[str],
    note: str,
    out: Path,
    seeds: int,
    fleet: Fleet,
    unread: Sequence[UserError] = (),
) -> list[Table]:
    """`unread` says why each recording that could not be loaded is left out."""
    records, left_out = [], list(map(str, unread))
    for seed in range(seeds):
        grouped = [list(own) for _, own in groupby(drives_for(seed), lambda drive: drive.driver)]
        drivers = _usable([protocol.Driver.of(own) for own in grouped], left_out)
        fewest = min(len(driver.manoeuvres) for driver in drivers)
        counts = [count for count in COUNTS if count + MIN_TESTED <= fewest]
        sources, tasks = [driver.as_source() for driver in drivers], []
        for index, driver in enumerate(drivers):
            following = [*range(index + 1, len(drivers)), *range(index)]
            chosen = sorted(following[:MAX_SOURCES])
            others, target = [sources[each] for each in chosen], driver.until(max(counts))
            tasks += [([other], target) for other in others]
            tasks += [(others, target)] * (len(others) > 1)
        work = partial(_case, counts=counts, seed=seed)
        for part in fleet.map(work, tasks, f"Seed {seed + 1} of {seeds}"):
            records += part
    results = pd.DataFrame(records)
    results["half"] = [
        "development" if name in development else "held-out" for name in results.target
    ]
    out.mkdir(parents=True, exist_ok=True)
    results.to_json(out / "cases.json", orient="records", indent=1)
    transfer_tables.draw(results, title, out)
    tables = transfer_tables.tables(
        results if development else results.assign(half="all"), title, note
    )
    problems = [[problem] for problem in dict.fromkeys(left_out)]
    return tables + [Table("left_out", "Left out", ["Problem"], problems)] * bool(problems)


def _case(
    task: tuple[list[protocol.Driver], protocol.Driver], counts: list[int], seed: int
) -> list[dict[str, Any]]:
    sources, target = task
    case = {
        "setting": "one source driver" if len(sources) == 1 else "all other drivers",
        "source": "+".join(driver.name for driver in sources),
        "target": target.name,
        "seed": seed,
    }
    return [
        {
            **case,
            **result._asdict(),
            "horizon": horizon,
            "mse": mse,
            "sdr": sdr,
            "coverage": coverage,
        }
        for result in protocol.run_case(sources, target, counts, seed)
        for horizon, mse, sdr, coverage in zip(
            protocol.SCORED, result.mse, result.sdr, result.coverage, strict=True
        )
    ]


def _usable(drivers: Sequence[protocol.Driver], left_out: list[str]) -> list[protocol.Driver]:
    """Those with enough lane changes. The others are added to `left_out`."""
    usable = [driver for driver in drivers if len(driver.manoeuvres) >= MIN_MANOEUVRES]
    left_out += [
        f"{driver.name} has {count} lane changes, and a driver needs {MIN_MANOEUVRES}"
        for driver in drivers
        if (count := len(driver.manoeuvres)) < MIN_MANOEUVRES
    ]
    if len(usable) < 2:
        cause = "; ".join(left_out[:5]) or "name one folder of bags for each"
        raise UserError(f"transfer takes at least two drivers: {cause}")
    return usable


def _needed(data: list[Path], what: str) -> list[Path]:
    if not data:
        raise UserError(f"this experiment needs the folder of {what}, after its name")
    return data
