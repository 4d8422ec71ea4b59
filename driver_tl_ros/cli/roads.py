"""The commands that make and delete a file of remembered roads."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driver_tl_ros.cli.options import Cluster, Jobs, Overrides, ParamsFile
from driver_tl_ros.errors import UserError


def learn_roads(
    recordings: Annotated[
        list[Path],
        typer.Argument(metavar="RECORDING...", help="Recordings with positions, or their folders."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The roads file to make or extend.")],
    params_file: ParamsFile = None,
    overrides: Overrides = None,
    jobs: Jobs = 0,
    cluster: Cluster = "",
) -> None:
    """Remember the roads of recordings. The file is a record of where the car has been."""
    from driver_tl_ros.offline.fleet import Fleet
    from driver_tl_ros.offline.roads import write_roads
    from driver_tl_ros.parameters.loading import load
    from driver_tl_ros.report.tables import Table

    parameters = load(params_file, overrides)
    read, roads = write_roads(recordings, out, parameters, Fleet(jobs, cluster))
    rows: list[Any] = [(path.name, f"{length:.1f}", problem) for path, length, problem in read]
    Table("roads", "Roads", ["Recording", "Kilometres", "Problem"], rows).show()
    if failed := sum(bool(each.problem) for each in read):
        raise UserError(f"{failed} of {len(read)} recordings failed; {out} holds the others")
    typer.echo(f"Wrote {out}: {roads.kilometres:.1f} km in all. Use it with -p roads:={out}")


def forget_roads(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The roads file.")],
) -> None:
    """Delete a roads file and every copy that was made of it. A running node saves no more."""
    from driver_tl_ros.road.roads import forget

    if not (deleted := forget(file)):
        raise UserError(f"there is no {file}, and no copy of it")
    for path in deleted:
        typer.echo(f"Deleted {path}")
