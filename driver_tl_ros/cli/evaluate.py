"""Studies of steering prediction, and the features for a user's own."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.cli.options import Cluster, Jobs, Overrides, ParamsFile, Source, chosen
from driver_tl_ros.errors import UserError

SHOWN = ("whole_drives", "lane_changes", "learning", "profiles")  # the report has more tables


def evaluate(
    drivers: Annotated[
        list[Path],
        typer.Argument(
            metavar="DRIVER...", help="One driver's recordings each, or a public data set's folder."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODULE:CALLABLE",
            help="Also score the model that this makes, which has fit and predict; repeatable.",
        ),
    ] = None,
    predictors: Annotated[
        list[str] | None,
        typer.Option(
            "--predictor", metavar="NAME", help="Score only this built-in predictor; repeatable."
        ),
    ] = None,
    start: Annotated[
        str,
        typer.Option(
            metavar="source|built-in",
            help="Learning starts from the other drivers, or from the built-in model.",
        ),
    ] = "source",
    roads: Annotated[
        str,
        typer.Option(
            metavar="default|none|others",
            help="The road ahead: as in a replay, none, or with the other drivers' passes too.",
        ),
    ] = "default",
    source: Source = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
    jobs: Jobs = 0,
    cluster: Cluster = "",
) -> None:
    """Measure what learning a driver gains, leaving out one driver at a time."""
    from driver_tl_ros.evaluation import report
    from driver_tl_ros.evaluation.study import Study
    from driver_tl_ros.offline.fleet import Fleet

    if models:
        sys.path.append(str(Path.cwd()))  # so that `mine:make` finds mine.py
    parameters = chosen(params_file, overrides, source, None)
    study = Study(parameters, predictors or (), {each: each for each in models or ()}, start)
    found = report.evaluate(drivers, out, study, Fleet(jobs, cluster), roads)
    for table in found.tables:
        if table.name in SHOWN:
            table.show()
    left_out = [f"Left out: {each}" for each in found.problems]
    typer.echo("\n".join([" ".join(found.notes), *found.headlines, *left_out]))
    typer.echo(f"Report: {(out / report.REPORT).absolute()}")
    if left_out:
        raise UserError(f"{len(left_out)} left out; {out} holds the results of the rest")


def export(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A bag, table or log.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file to write.")],
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Write every tick's steering features, and the changes of angle that followed."""
    from driver_tl_ros.evaluation.features import write_features
    from driver_tl_ros.parameters.loading import load

    ticks = write_features(recording, out, load(params_file, overrides))
    typer.echo(f"Wrote {ticks} ticks to {out}", err=True)
