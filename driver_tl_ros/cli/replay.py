"""The core on recordings, offline."""

import gc
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driver_tl_ros.cli.options import Cluster, Driver, Jobs, Overrides, ParamsFile, Source, chosen
from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters

if TYPE_CHECKING:
    from driver_tl_ros.report.tables import Table
    from driver_tl_ros.steering.profile import Profile


def replay(
    bags: Annotated[
        list[Path],
        typer.Argument(
            metavar="RECORDING...", help="Bags, tables, CAN logs, folders of them, or `demo`."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="With several recordings, each gets a folder in it.")
    ],
    source: Source = None,
    driver: Driver = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
    jobs: Jobs = 0,
    cluster: Cluster = "",
) -> None:
    """Run the predictors on recordings without ROS, and write the predictions and a report."""
    from driver_tl_ros.offline.destinations import claim_folder, filling_folder
    from driver_tl_ros.offline.fleet import Fleet, split
    from driver_tl_ros.offline.replay import OUTPUTS
    from driver_tl_ros.recordings.kinds import distinct_names, recordings_in
    from driver_tl_ros.report.files import show
    from driver_tl_ros.steering import source as sources
    from driver_tl_ros.steering.profile import Profile

    claim_folder(out, OUTPUTS)
    paths = [bag for path in bags for bag in recordings_in(path)]
    names = distinct_names(paths)
    folders = [out / name for name in names] if len(paths) > 1 else [out]
    for folder in folders:
        claim_folder(folder, OUTPUTS)
    parameters = chosen(params_file, overrides, source, driver)
    if parameters.driver and cluster:
        raise UserError("a driver's profile is on this machine: leave out --driver or --cluster")
    sources.load(parameters.source)  # a bad model is one error, not one for each bag
    profile = Profile(parameters.driver) if parameters.driver else None
    # One driver's bags follow each other, since each starts from what the last one taught.
    fleet = Fleet(1 if parameters.driver else jobs, cluster)
    tasks = [
        (fleet.locate(path), fleet.locate(folder))
        for path, folder in zip(paths, folders, strict=True)
    ]
    work = partial(_replay, parameters=parameters, profile=profile)
    outcomes = fleet.attempt(work, tasks, "Replaying")
    summaries, failures = split(outcomes)
    if len(paths) == 1:
        if failures:
            raise failures[0]
        show(summaries[0], out)
        return
    for name, outcome in zip(names, outcomes, strict=True):
        for text in () if isinstance(outcome, UserError) else outcome["verdict"]["warnings"]:
            typer.echo(f"Warning: {name}: {text}")
    table = _overview(names, outcomes)
    with filling_folder(out, OUTPUTS) as folder:
        table.save(folder)
    table.show()
    if failures:
        raise UserError(f"{len(failures)} of {len(paths)} bags failed; the others are in {out}")


def _replay(
    task: tuple[Path, Path], parameters: Parameters, profile: "Profile | None"
) -> dict[str, Any]:
    from driver_tl_ros.offline.replay import replay

    gc.set_threshold(50_000)  # samples form no cycles, and looking for some takes a twentieth
    forgotten = profile and profile.forgotten  # during an earlier bag of this command
    return replay(*task, replace(parameters, driver="") if forgotten else parameters)


def _overview(names: list[str], outcomes: list[dict[str, Any] | UserError]) -> "Table":
    from driver_tl_ros.report.tables import Table
    from driver_tl_ros.steering.results import REPORTED

    columns = ["Bag", "Minutes", "Lane changes", "Refits adopted", "Scenario changes"]
    columns += [f"MSE / hold, {REPORTED[0]} s", *(f"{each} s" for each in REPORTED[1:])]
    rows: list[list[Any]] = []
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, UserError):
            rows.append([name, *[""] * (len(columns) - 1), str(outcome), ""])
            continue
        counts = [outcome[key] for key in ("lane_changes", "refits_adopted", "scenario_changes")]
        counts[0] = counts[0] if outcome["detects_lane_changes"] else "n/a"
        scores = {score["horizon"]: score["mse_over_hold"] for score in outcome["scores"]}
        ratios, verdict = [scores.get(each) or "" for each in REPORTED], outcome["verdict"]
        signals = verdict["steering"] + ", with warnings" * bool(verdict["warnings"])
        rows.append([name, outcome["states"] / 600, *counts, *ratios, "", signals])
    replayed = sum(not isinstance(each, UserError) for each in outcomes)
    title = f"{replayed} of {len(names)} bags replayed"
    return Table("summary", title, [*columns, "Problem", "Signals"], rows)
