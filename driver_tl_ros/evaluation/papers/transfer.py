"""The IWGPR paper's protocol: adapt on a driver's first manoeuvres, freeze, and test on later ones.

A data set's labels say how long adaptation lasts and which ticks are scored. The product finds its
lane changes with its own detector; the paper's methods are trained on the labelled ones. No road
ahead is used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation import drivers as reading
from driver_tl_ros.evaluation.datasets import delft, simulated, uah
from driver_tl_ros.evaluation.datasets.drives import AlignedDrive, Drive, shuffled
from driver_tl_ros.evaluation.papers import transfer_tables
from driver_tl_ros.evaluation.papers.bda import bda_gmr
from driver_tl_ros.evaluation.papers.transfer_tables import ABLATION_AT, HOLD, SCORED
from driver_tl_ros.evaluation.rivals import OnlineRidge
from driver_tl_ros.evaluation.study import during
from driver_tl_ros.offline.fleet import Fleet, split
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report.tables import Table
from driver_tl_ros.road.tracker import RoadTracker
from driver_tl_ros.samples import RATE, Array, LaneChange, State
from driver_tl_ros.steering import source as sources
from driver_tl_ros.steering.adaptation import AdaptiveIWGPR
from driver_tl_ros.steering.band import Z
from driver_tl_ros.steering.drive import ObservedDrive, observe, run
from driver_tl_ros.steering.horizons import HORIZONS
from driver_tl_ros.steering.iwgpr import paper
from driver_tl_ros.steering.rows import NO_ROWS, Rows, joined
from driver_tl_ros.steering.scoring import accuracy

COUNTS = (2, 5, 10, 20)  # manoeuvres adapted on
MIN_TESTED = 4
MIN_MANOEUVRES = COUNTS[0] + MIN_TESTED  # of each driver
MAX_SOURCES = 8  # of one target, so that a fleet's cases grow only as its drivers do
SOURCE_ROWS = 12_000  # for the paper's methods
LEARNING_DELAY = 4.0  # s after a manoeuvre, when all its rows have their outcomes
BETWEEN_DRIVES = 100  # s


class TransferDriver(NamedTuple):
    name: str
    observed: ObservedDrive  # all drives, on one time axis
    manoeuvres: list[LaneChange]  # those in which the signals were believed
    labelled: list[Rows]  # of each


class SourceDriver(NamedTuple):
    name: str
    stored: Rows  # as `train-source` would keep them
    labelled: Rows


class TransferCase(NamedTuple):
    others: list[SourceDriver]
    target: TransferDriver

    def __str__(self) -> str:
        return f"{self.target.name} from {'+'.join(each.name for each in self.others)}"


def run_uah(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    drives = [drive for folder in _needed(data, "UAH-DriveSet") for drive in uah.load(folder)]
    note = "Steering is derived from the phone's yaw rate. Seeds after the first shuffle the trips."
    results = _study(partial(shuffled, drives), parameters, seeds, fleet)
    return transfer_tables.write(*results, "UAH-DriveSet", note, out, uah.DEVELOPMENT)


def run_delft(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    folder, obstacles = _needed(data, "the Delft study")[0], parameters.objects.topic != "none"
    note = (
        "Measured in a simulator; the pose is integrated from steering. Seeds shuffle the trials."
    )
    results = _study(partial(delft.load, folder, obstacles=obstacles), parameters, seeds, fleet)
    return transfer_tables.write(*results, "Delft", note, out, delft.DEVELOPMENT)


def run_simulated(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    note = "Simulated drivers. Each seed starts the drive at another place."
    results = _study(simulated.load, parameters, seeds, fleet)
    return transfer_tables.write(*results, "Simulated drivers", note, out)


def run_urban(
    data: list[Path], out: Path, parameters: Parameters, seeds: int, fleet: Fleet
) -> list[Table]:
    listed = reading.find(_needed(data, "each driver's recordings"), fleet)
    drives, unread = split(fleet.attempt(partial(_read, parameters=parameters), listed, "Reading"))
    note = "Lane changes are the detector's. Seeds after the first shuffle the recordings."
    results = _study(partial(shuffled, drives), parameters, seeds, fleet, unread)
    return transfer_tables.write(*results, "Recorded drivers", note, out)


def _needed(data: list[Path], what: str) -> list[Path]:
    if not data:
        raise UserError(f"this experiment needs the folder of {what}, after its name")
    return data


def _read(listed: reading.UnreadDrive, parameters: Parameters) -> Drive:
    return AlignedDrive(listed.driver, listed.name, [], [], reading.read(listed, parameters).states)


def _study(
    drives_for: Callable[[int], list[Drive]],
    parameters: Parameters,
    seeds: int,
    fleet: Fleet,
    unread: Sequence[UserError] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """Each driver from every other one, and from them all together; and what was left out."""
    records, left_out = [], list(map(str, unread))
    for seed in range(seeds):
        grouped = [list(own) for _, own in groupby(drives_for(seed), lambda drive: drive.driver)]
        drivers = fleet.map(partial(_observe, parameters=parameters), grouped, "Observing")
        drivers = _usable(drivers, left_out)
        fewest = min(len(driver.manoeuvres) for driver in drivers)
        counts = [count for count in COUNTS if count + MIN_TESTED <= fewest]
        known = [SourceDriver(d.name, d.observed.rows(), joined(d.labelled)) for d in drivers]
        cases = []
        for index, driver in enumerate(drivers):
            others = (known[index + 1 :] + known[:index])[:MAX_SOURCES]
            cases += [TransferCase([other], driver) for other in others]
            if len(others) > 1:
                cases.append(TransferCase(others, driver))
        work = partial(_case, counts=counts, seed=seed)
        for part in fleet.map(work, cases, f"Seed {seed + 1} of {seeds}"):
            records += part
    return pd.DataFrame(records), list(dict.fromkeys(left_out))


def _observe(drives: Sequence[Drive], parameters: Parameters) -> TransferDriver:
    states: list[State] = []
    labels: list[LaneChange] = []
    for drive in drives:
        own = drive.states()
        shift = round(states[-1].time + BETWEEN_DRIVES - own[0].time) if states else 0
        states += [_later(state, shift) for state in own]
        labels += [LaneChange(a + shift, b + shift, side) for a, b, side in drive.manoeuvres]
    observed = observe(states, parameters, RoadTracker(sources=()))
    rows = {each: _rows(observed, each) for each in labels or observed.lane_changes}
    rows = {each: own for each, own in rows.items() if len(own) >= RATE}
    return TransferDriver(drives[0].driver, observed, list(rows), list(rows.values()))


def _later(state: State, shift: int) -> State:
    readings = tuple(each._replace(time=each.time + shift) for each in state.readings)
    return state._replace(time=state.time + shift, readings=readings)


def _within(drive: ObservedDrive, manoeuvres: Sequence[LaneChange]) -> Array:
    """The manoeuvres' ticks that have a second of unbroken steering behind them, and one ahead."""
    unbroken = np.isfinite(drive.change[:, HORIZONS.index(1.0)])
    behind = np.append(np.zeros(RATE, bool), unbroken)[: len(unbroken)]
    return np.asarray(behind & unbroken & during(drive.time, manoeuvres))


def _rows(drive: ObservedDrive, manoeuvre: LaneChange) -> Rows:
    ticks = np.flatnonzero(_within(drive, [manoeuvre]))
    y = drive.change[ticks] / drive.scale[ticks, None]
    return Rows(drive.x[ticks], y, ticks, ticks, ticks >= 0, 0 * ticks).as_manoeuvre()


def _usable(drivers: Sequence[TransferDriver], left_out: list[str]) -> list[TransferDriver]:
    """Those with enough lane changes. The others are added to `left_out`."""
    usable = [driver for driver in drivers if len(driver.manoeuvres) >= MIN_MANOEUVRES]
    left_out += [
        f"{driver.name} has {count} lane changes, and a driver needs {MIN_MANOEUVRES}"
        for driver in drivers
        if (count := len(driver.manoeuvres)) < MIN_MANOEUVRES
    ]
    if len(usable) < 2:
        cause = "; ".join(left_out[:5]) or "name one folder of recordings for each"
        raise UserError(f"transfer takes at least two drivers: {cause}")
    return usable


def _case(case: TransferCase, counts: list[int], seed: int) -> list[dict[str, Any]]:
    """The test manoeuvres are the same for every count: those after the largest."""
    others, target = case
    drive, manoeuvres = target.observed, target.manoeuvres
    last_seen = manoeuvres[max(counts) - 1].end + LEARNING_DELAY
    test = _within(drive, [each for each in manoeuvres if each.start > last_seen])
    outcome = drive.change[test]
    power = accuracy(-drive.angle[test, None], outcome, 0.0).mse  # of the angle itself
    records = []
    for count, method, change, std in _forecasts(others, target, test, counts, seed):
        found = accuracy(change, outcome, 0.0, None if std is None else Z * std)
        records += [
            {
                "setting": "one source driver" if len(others) == 1 else "all other drivers",
                "source": "+".join(each.name for each in others),
                "target": target.name,
                "seed": seed,
                "method": method,
                "manoeuvres": count,
                "samples": sum(map(len, target.labelled[:count])),
                "mse": np.degrees(found.rms[step]) ** 2,
                "sdr": 10 * np.log10(power[step] / found.mse[step]),
                "coverage": found.coverage[step],
                "horizon": HORIZONS[step],
            }
            for step in map(HORIZONS.index, SCORED)
        ]
    return records


def _forecasts(
    others: list[SourceDriver], target: TransferDriver, test: Array, counts: list[int], seed: int
) -> Iterator[tuple[int, str, Array, Array | None]]:
    """Each count and method, with its changes of angle and their deviations on the `test` ticks."""
    drive = target.observed
    x, scale = drive.x[test], drive.scale[test, None]
    source = sources.train({each.name: each.stored for each in others})
    known = joined(each.labelled for each in others).thinned(SOURCE_ROWS)
    for count in counts:
        until = target.manoeuvres[count - 1].end + LEARNING_DELAY
        own = joined(target.labelled[:count])
        default = run(drive, AdaptiveIWGPR.of(source), until=until)
        yield count, "default", default.change[test], default.std[test]
        yield count, "unadapted source", default.source_change[test], None
        ridge = run(drive, OnlineRidge.of(source), until=until)
        yield count, "online ridge", ridge.change[test], None
        yield count, HOLD, 0 * drive.change[test], None
        yield count, "BDA + GMR", scale * bda_gmr(known, own, x, seed), None
        fits = {
            "published IWGPR": paper.fit(known, own),
            "target-only GPR": paper.fit(NO_ROWS, own),
        }
        if count == min(ABLATION_AT, max(counts)):
            unweighted = paper.GRID._replace(flattenings=(0.0,))
            fits["published, no weights"] = paper.fit(known, own, unweighted)
        for name, fit in fits.items():
            change, std = fit.predict(x)
            yield count, name, scale * change, scale * std
