"""The stored driver profiles."""

from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driver_tl_ros.cli.options import Source
from driver_tl_ros.errors import UserError

if TYPE_CHECKING:
    from driver_tl_ros.steering.profile import Profile

app = typer.Typer(help="List, show and forget stored driver profiles.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME")]
COLUMNS = ("Driver", "Lane changes learnt", "Samples", "Saved")


@app.callback()
def _before_each() -> None:
    from driver_tl_ros.learning.storage import remove_leftovers

    remove_leftovers()


@app.command("list")
def list_drivers() -> None:
    """Every stored driver."""
    from driver_tl_ros.report.tables import Table
    from driver_tl_ros.steering import profile

    rows = [_facts(each) for each in profile.stored()]
    if rows:
        Table("drivers", "", COLUMNS, rows).show()
    else:
        typer.echo("No driver is stored yet.")


@app.command()
def show(name: Name, source: Source = None) -> None:
    """One driver's profile, its files, and the driver's habits beside the source drivers'."""
    from driver_tl_ros.report.habits import habit_facts, habit_table
    from driver_tl_ros.steering import profile
    from driver_tl_ros.steering.habits import habits
    from driver_tl_ros.steering.source import load

    found = profile.find(name)
    for column, value in zip(COLUMNS, _facts(found), strict=True):
        typer.echo(f"{column}: {value}")
    for path in sorted(found.file.path.parent.glob("*.npz*")):
        typer.echo(f"File: {path} ({path.stat().st_size / 1e3:.0f} kB)")
    model = load(source or "")
    with suppress(UserError):  # the lines above say why the profile cannot be read
        facts = habit_facts(habits(profile.read(found.file.path).rows), model)
        if (table := habit_table(facts, model.simulated)).rows:
            table.show()


@app.command()
def forget(name: Name) -> None:
    """Delete a driver's profile for good, with its earlier copies, even while a node runs."""
    from driver_tl_ros.steering import profile

    try:
        profile.find(name)
    finally:  # a running node may hold samples that are not stored yet
        profile.Profile(name).forget()
    typer.echo(f"Forgot {name}")


def _facts(profile: "Profile") -> list[Any]:
    from driver_tl_ros.steering.profile import read

    try:
        buffer = read(profile.file.path)
    except UserError as error:
        return [profile.name, "", "", str(error)]
    saved = datetime.fromtimestamp(profile.file.path.stat().st_mtime)
    return [profile.name, len(buffer.manoeuvres), len(buffer.rows), f"{saved:%Y-%m-%d %H:%M}"]
