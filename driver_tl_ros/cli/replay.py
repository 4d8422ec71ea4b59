"""The core on bags, offline."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from driver_tl_ros.cli.options import Cluster, Driver, Jobs, Overrides, ParamsFile, Source, chosen
from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters


def replay(
    bags: Annotated[
        list[Path], typer.Argument(metavar="BAG...", help="Bags, folders of bags, or `demo`.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="With several bags, each gets a folder in it.")
    ],
    source: Source = None,
    driver: Driver = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
    jobs: Jobs = 0,
    cluster: Cluster = "",
) -> None:
    """Run the predictors on bags without ROS, and write the predictions and a report."""
    from driver_tl_ros.offline.fleet import Fleet, split
    from driver_tl_ros.recordings.finding import bags_in, distinct_names
    from driver_tl_ros.report.tables import Table
    from driver_tl_ros.steering.results import REPORTED
    from driver_tl_ros.steering.storage import source_file

    parameters = chosen(params_file, overrides, source, driver)
    if parameters.driver and cluster:
        raise UserError("a driver's profile is on this machine: leave out --driver or --cluster")
    source_file.load(parameters.source)  # a bad model is one error, not one for each bag
    paths = [bag for path in bags for bag in bags_in(path)]
    names = distinct_names(paths)
    folders = [out / name for name in names] if len(paths) > 1 else [out]
    # One driver's bags follow each other, since each starts from what the last one taught.
    fleet = Fleet(1 if parameters.driver else jobs, cluster)
    tasks = [
        (fleet.locate(path), fleet.locate(folder))
        for path, folder in zip(paths, folders, strict=True)
    ]
    outcomes = fleet.attempt(partial(_replay, parameters=parameters), tasks, "Replaying")
    summaries, failures = split(outcomes)
    if len(paths) == 1:
        if failures:
            raise failures[0]
        show(summaries[0], out)
        return
    columns = ["Bag", "Minutes", "Lane changes", "Refits adopted", "Scenario changes"]
    columns += [*(f"MSE / hold, {horizon} s" for horizon in REPORTED), "Problem"]
    rows = [
        [name, *_cells(outcome, REPORTED)] for name, outcome in zip(names, outcomes, strict=True)
    ]
    table = Table("summary", f"{len(summaries)} of {len(paths)} bags replayed", columns, rows)
    table.save(out)
    table.show()
    if failures:
        raise UserError(f"{len(failures)} of {len(paths)} bags failed; the others are in {out}")


def show(summary: dict[str, Any], out: Path) -> None:
    from driver_tl_ros.report.files import REPORT
    from driver_tl_ros.report.scores import score_table

    for note in summary["notes"]:
        typer.echo(note)
    score_table(summary["scores"], summary["simulated"]).show()
    counts = f"{summary['lane_changes']} lane changes, {summary['refits_adopted']} refits adopted"
    if traffic := summary["trajectory"]:
        counts += f", {summary['scenario_changes']} scenario changes"
        counts += f", {traffic['updates_adopted']} trajectory updates adopted"
    typer.echo(f"{counts}\nReport: {(out / REPORT).absolute()}")


def _replay(task: tuple[Path, Path], parameters: Parameters) -> dict[str, Any]:
    from driver_tl_ros.offline.replay import replay

    return replay(*task, parameters)


def _cells(outcome: dict[str, Any] | UserError, horizons: tuple[float, ...]) -> list[Any]:
    if isinstance(outcome, UserError):
        return [*[""] * (4 + len(horizons)), str(outcome)]
    ratios = {score["horizon"]: score["mse_over_hold"] for score in outcome["scores"]}
    counts = [outcome[name] for name in ("lane_changes", "refits_adopted", "scenario_changes")]
    return [outcome["states"] / 600, *counts, *(ratios.get(each) or "" for each in horizons), ""]
