"""Options that several commands share."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.parameters import Parameters

ParamsFile = Annotated[
    Path | None, typer.Option("--params-file", metavar="FILE", help="A ROS 2 parameter file.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("-p", "--param", metavar="NAME:=VALUE", help="Set one parameter; repeatable."),
]
Source = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="Source model. Default: the built-in one.")
]
Driver = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use and extend this driver's stored profile.")
]
Jobs = Annotated[int, typer.Option(min=0, help="Processes to use; 0 for one on each core.")]
Cluster = Annotated[
    str,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler, which sees the same files."),
]


def chosen(
    params_file: Path | None, overrides: list[str] | None, source: Path | None, driver: str | None
) -> Parameters:
    """The parameters, with the options that stand for one of them on top."""
    from driver_tl_ros.parameters.loading import load

    parameters = load(params_file, overrides)
    return replace(
        parameters,
        source=str(source.absolute()) if source else parameters.source,
        driver=parameters.driver if driver is None else driver,
    )
