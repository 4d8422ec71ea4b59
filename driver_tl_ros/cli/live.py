"""The nodes, started without `ros2 launch`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.cli.options import Driver, Overrides, ParamsFile, Source, chosen
from driver_tl_ros.cli.replay import show
from driver_tl_ros.errors import UserError

DEMO_RATE = 12.0
Rate = Annotated[
    float, typer.Option(metavar="R", help="How many times faster than real time to play.")
]


def run(
    bag: Annotated[
        str,
        typer.Option(metavar="BAG", help="Play this bag, or `demo`. Default: listen to the car."),
    ] = "",
    rate: Rate = 1.0,
    source: Source = None,
    driver: Driver = None,
    rviz: Annotated[
        bool | None, typer.Option(help="Default: where it is installed and there is a screen.")
    ] = None,
    trajectory: Annotated[bool, typer.Option(help="Also predict the surrounding vehicles.")] = True,
    use_sim_time: Annotated[
        bool, typer.Option(help="Follow /clock, as from `ros2 bag play --clock`.")
    ] = False,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Start the nodes, as `ros2 launch driver_tl_ros adapt.launch.py` does."""
    from driver_tl_ros.system.description import describe
    from driver_tl_ros.system.supervisor import require_ros, supervise

    switches = ["trajectory.enabled:=false"] * (not trajectory) + [
        "use_sim_time:=true"
    ] * use_sim_time
    parameters = chosen(params_file, [*(overrides or ()), *switches], source, driver)
    require_ros()
    described = describe(parameters, bag, rate, rviz)
    with described.resources:
        typer.echo("\n".join(described.notes or ["Listening to the car. Ctrl-C ends it."]))
        raise typer.Exit(supervise(described))


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")] = Path(
        "out/demo"
    ),
    rate: Rate = DEMO_RATE,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Play the built-in simulated drive through the real nodes, and score what they published."""
    from driver_tl_ros.report import files
    from driver_tl_ros.report.log import SteeringLog
    from driver_tl_ros.system import topics
    from driver_tl_ros.system.description import describe
    from driver_tl_ros.system.supervisor import require_ros, supervise

    parameters = chosen(params_file, overrides, None, None)
    require_ros()
    out.mkdir(parents=True, exist_ok=True)
    described = describe(parameters, "demo", rate, rviz=False, record=True)
    with described.resources:
        typer.echo(
            "A simulated drive: a street, roundabouts, a motorway merge and the street again."
        )
        typer.echo("\n".join(described.notes))
        failed = supervise(described)
        steering, traffic = (
            described.session / name for name in (topics.STEERING_LOG, topics.TRAFFIC_LOG)
        )
        log = SteeringLog.load(steering) if steering.exists() else None
        facts = json.loads(traffic.read_text()) if traffic.exists() else None
    if failed:
        raise UserError("the demo failed; the lines above say why")
    if log and len(log.time):  # there is nothing to score after an early Ctrl-C
        show(files.write(out, log, facts, parameters, "demo", True, []), out)
