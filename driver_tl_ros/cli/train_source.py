"""A source model from drivers' bags and profiles."""

from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.cli.options import Cluster, Jobs, Overrides, ParamsFile
from driver_tl_ros.errors import UserError


def train_source(
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    bags: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="BAG...", help="One driver each: a bag, a folder of bags, or a profile file."
        ),
    ] = None,
    profiles: Annotated[
        list[str] | None,
        typer.Option("--driver", metavar="NAME", help="Also take this stored driver; repeatable."),
    ] = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
    jobs: Jobs = 0,
    cluster: Cluster = "",
) -> None:
    """Make a source model, from which new drivers start."""
    from driver_tl_ros.offline.fleet import Fleet
    from driver_tl_ros.offline.sources import write_source
    from driver_tl_ros.parameters.loading import load
    from driver_tl_ros.report.tables import Cell, Table
    from driver_tl_ros.steering import profile

    parameters = load(params_file, overrides)
    given = [*(bags or ()), *(profile.find(name).file.path for name in profiles or ())]
    if not given:
        raise UserError("name at least one BAG, or a stored driver with --driver")
    recordings = write_source(given, out, parameters, Fleet(jobs, cluster))
    for each in recordings:
        for text in each.warnings:
            typer.echo(f"Warning: {each.path}: {text}")
    rows: list[list[Cell]] = [
        [each.driver, each.path.name, each.lane_changes, each.samples, each.problem]
        for each in recordings
    ]
    columns = ["Driver", "From", "Lane changes", "Samples", "Problem"]
    Table("source", "Source data", columns, rows).show()
    if failed := sum(bool(each.problem) for each in recordings):
        raise UserError(f"{failed} of {len(recordings)} bags failed; {out} holds the others")
    typer.echo(f"Wrote {out}")
