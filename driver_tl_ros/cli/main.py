"""The list of commands, and how they end."""

import sys
from typing import Annotated

import typer

from driver_tl_ros import __version__
from driver_tl_ros.cli import (
    compare,
    convert,
    drivers,
    evaluate,
    experiment,
    inspect,
    live,
    replay,
    roads,
    tracks,
    train_source,
)
from driver_tl_ros.errors import UserError
from driver_tl_ros.threads import limit_threads

app = typer.Typer(
    help="Steering and trajectory prediction that learns in the car.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    live.demo,
    live.run,
    live.status,
    replay.replay,
    compare.compare,
    inspect.inspect,
    convert.convert,
    train_source.train_source,
    roads.learn_roads,
    roads.forget_roads,
    tracks.learn_tracks,
    tracks.predict_tracks,
    evaluate.evaluate,
    evaluate.export,
    experiment.experiment,
):
    app.command()(command)
drivers.app.command()(live.switch)
app.add_typer(drivers.app, name="drivers")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"driver-tl {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Print the version, and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    limit_threads()
    try:
        app(prog_name="driver-tl")
    except (UserError, OSError) as error:
        sys.exit(f"driver-tl: {error}")
