"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ParamsFile = Annotated[
    Path | None, typer.Option("--params-file", metavar="FILE", help="A ROS 2 parameter file.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("-p", "--param", metavar="NAME:=VALUE", help="Set one parameter; repeatable."),
]
