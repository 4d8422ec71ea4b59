"""The list of commands, and how they end."""

import sys

import typer

from driver_tl_ros.errors import UserError

app = typer.Typer(
    help="Steering and trajectory prediction that learns in the car.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="driver-tl")
    except (UserError, OSError) as error:
        sys.exit(f"driver-tl: {error}")
