"""A source model from drivers' bags and profiles."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from driver_tl_ros.cli.destinations import check_replaceable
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
    from driver_tl_ros.offline.fleet import Fleet, split
    from driver_tl_ros.offline.states import read_lesson
    from driver_tl_ros.parameters.loading import load
    from driver_tl_ros.recordings.finding import bags_in, distinct_names
    from driver_tl_ros.report.tables import Table
    from driver_tl_ros.steering.data.rows import joined
    from driver_tl_ros.steering.iwgpr import source
    from driver_tl_ros.steering.storage import profile, source_file

    parameters = load(params_file, overrides)
    stored = [profile.find(name).file.path for name in profiles or ()]
    given = [*(bags or ()), *stored]
    if not given:
        raise UserError("name at least one BAG, or a stored driver with --driver")
    if len(given) > source.MAX_DRIVERS:
        raise UserError(
            f"a source model takes up to {source.MAX_DRIVERS} drivers, not {len(given)}: "
            "name one folder of bags for each"
        )
    check_replaceable(out, source_file.FORMAT)
    names = distinct_names([path.parent if path.name == profile.FILE else path for path in given])
    tasks = [(name, bag) for name, path in zip(names, given, strict=True) for bag in bags_in(path)]
    fleet = Fleet(jobs, cluster)
    read = partial(read_lesson, parameters=parameters, drivers=len(given))
    outcomes = fleet.attempt(read, [fleet.locate(bag) for _, bag in tasks], "Reading")
    lessons, failures = split(outcomes)
    if not lessons:
        raise UserError("; ".join(map(str, failures[:5])))

    parts: dict[str, list[Any]] = {}
    rows: list[list[Any]] = []
    for (name, bag), outcome in zip(tasks, outcomes, strict=True):
        if isinstance(outcome, UserError):
            rows.append([name, bag.name, "", "", str(outcome)])
        else:
            parts.setdefault(name, []).append(outcome.rows)
            rows.append([name, bag.name, outcome.lane_changes, len(outcome.rows), ""])
    drivers = {name: joined(each).distinct() for name, each in parts.items()}
    source_file.save(source.train(drivers, all(lesson.simulated for lesson in lessons)), out)
    Table(
        "source", "Source data", ["Driver", "From", "Lane changes", "Samples", "Problem"], rows
    ).show()
    if failures:
        raise UserError(f"{len(failures)} of {len(tasks)} bags failed; {out} holds the others")
    typer.echo(f"Wrote {out}")
