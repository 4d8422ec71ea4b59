"""The papers' experiments."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, NamedTuple

import typer

from driver_tl_ros.cli.options import Cluster, Jobs, Overrides, ParamsFile
from driver_tl_ros.errors import MissingPackageError, UserError


class Experiment(NamedTuple):
    function: str  # MODULE:NAME, below driver_tl_ros.evaluation
    seeds: int
    text: str
    outputs: tuple[str, ...]  # the names of its files, as shell patterns with no suffix


TRANSFER = ("one_source_driver", "all_other_drivers", "ablation", "summary", "left_out", "cases")
EXPERIMENTS = {
    "toy": Experiment("papers.toy:run", 2, "IWGPR's toy problem, with the density ratio", ("toy",)),
    "simulated": Experiment(
        "papers.transfer:run_simulated", 2, "built-in simulated drivers", TRANSFER
    ),
    "uah": Experiment("papers.transfer:run_uah", 2, "DATA is UAH-DriveSet", TRANSFER),
    "delft": Experiment(
        "papers.transfer:run_delft", 2, "DATA is the Delft obstacle study", TRANSFER
    ),
    "urban": Experiment(
        "papers.transfer:run_urban", 2, "each DATA is one driver's recordings", TRANSFER
    ),
    "lane-changes": Experiment(
        "lane_changes:run", 1, "the detector; DATA is UAH-DriveSet", ("lane_changes_*",)
    ),
    "adas": Experiment(
        "adas:run", 1, "path and intent; DATA is UAH-DriveSet, R3 or bags", ("adas_*",)
    ),
    "dgsm": Experiment(
        "papers.trajectory_tables:table2", 1, "D-GSM's Table 2; DATA is INTERACTION", ("table2_*",)
    ),
    "trajectories": Experiment(
        "papers.trajectory_tables:default_model",
        1,
        "the default model on INTERACTION and NGSIM",
        ("trajectories", "trajectories_*"),
    ),
    "trajectory-methods": Experiment(
        "papers.trajectory_tables:methods",
        1,
        "forgetting, order, time and memory",
        ("trajectory_*",),
    ),
    "moving-car": Experiment(
        "papers.trajectory_drives:moving_car",
        1,
        "real trackers; DATA is KITTI tracking or R3",
        ("moving_car*",),
    ),
    "scenario-changes": Experiment(
        "papers.trajectory_drives:scenario_changes",
        1,
        "the sites as one unlabelled stream",
        ("scenario_changes", "learning_in_the_car"),
    ),
}


def experiment(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="\n\n".join(f"{name}: {each.text}" for name, each in EXPERIMENTS.items()),
        ),
    ],
    data: Annotated[
        list[Path] | None, typer.Argument(metavar="DATA...", help="Folders of data.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: out/NAME.")] = None,
    seeds: Annotated[
        int, typer.Option(min=0, help="How many; 0 for the experiment's own number.")
    ] = 0,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
    jobs: Jobs = 0,
    cluster: Cluster = "",
) -> None:
    """Run one of the papers' experiments, and write its tables and figures."""
    from driver_tl_ros.evaluation.report import experiment_files
    from driver_tl_ros.offline.destinations import filling_folder
    from driver_tl_ros.offline.fleet import Fleet
    from driver_tl_ros.parameters.loading import load

    if name not in EXPERIMENTS:
        raise UserError(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    chosen, parameters = EXPERIMENTS[name], load(params_file, overrides)
    fleet = Fleet(jobs, cluster)
    for folder in data or ():
        if not folder.exists() and str(folder) != "demo":
            raise UserError(f"{folder} does not exist")
    try:
        run = resolve_name(f"driver_tl_ros.evaluation.{chosen.function}")
    except ModuleNotFoundError as error:
        extras = "driver_tl_ros[experiments,trajectory]"
        raise MissingPackageError(
            f'this experiment needs {error.name}: install "{extras}"'
        ) from None
    out = out or Path("out") / name
    folders = [fleet.locate(folder) for folder in data or ()]
    with filling_folder(out, experiment_files(chosen.outputs)) as staging:
        for table in run(folders, staging, parameters, seeds or chosen.seeds, fleet):
            table.save(staging)
            table.show()
    typer.echo(f"Tables and figures: {out.absolute()}")
