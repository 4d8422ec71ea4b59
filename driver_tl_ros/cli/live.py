"""The nodes, started and asked without the `ros2` command."""

from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.cli.options import Driver, Overrides, ParamsFile, Source, chosen
from driver_tl_ros.errors import UserError

DEMO_RATE = 12.0
Rate = Annotated[
    float, typer.Option(metavar="R", help="How many times faster than real time to play.")
]
Domain = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="The replay's ROS domain. Default: a free one, and never the shell's."
    ),
]
RunningDomain = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=232, help="Their ROS domain. Default: the shell's."),
]
Namespace = Annotated[
    str, typer.Option(metavar="NAME", help="The nodes and their topics are in /NAME/driver_tl.")
]


def run(
    bag: Annotated[
        str,
        typer.Option(metavar="BAG", help="A recording, or `demo`. Default: listen to the car."),
    ] = "",
    rate: Rate = 1.0,
    domain: Domain = None,
    namespace: Namespace = "",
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
    from driver_tl_ros.system.supervisor import require_ros, show_scores, supervise

    switches = ["trajectory.enabled:=false"] * (not trajectory) + [
        "use_sim_time:=true"
    ] * use_sim_time
    parameters = chosen(params_file, [*(overrides or ()), *switches], source, driver)
    require_ros()
    described = describe(parameters, bag, rate, rviz, domain=domain, namespace=namespace)
    with described.resources:
        typer.echo("\n".join(described.notes or ["Listening to the car. Ctrl-C ends it."]))
        if code := supervise(described):
            raise typer.Exit(code)
        show_scores(described)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")] = Path(
        "out/demo"
    ),
    rate: Rate = DEMO_RATE,
    domain: Domain = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Play the built-in simulated drive through the real nodes, and score what they published."""
    from driver_tl_ros.offline.destinations import filling_folder
    from driver_tl_ros.offline.replay import OUTPUTS
    from driver_tl_ros.report import files
    from driver_tl_ros.system.description import describe
    from driver_tl_ros.system.supervisor import read_results, require_ros, supervise

    parameters = chosen(params_file, overrides, None, None)
    require_ros()
    described = describe(parameters, "demo", rate, rviz=False, domain=domain)
    with described.resources, filling_folder(out, OUTPUTS) as folder:
        typer.echo(
            "A simulated drive: a street, roundabouts, a motorway merge and the street again."
        )
        typer.echo("\n".join(described.notes))
        if supervise(described):
            raise UserError("the demo failed; the lines above say why")
        if not (results := read_results(described)):
            return
        files.write_summarised(folder, results.log, results.summary, results.layers)
    files.show(results.summary, out)


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Keep it current until Ctrl-C.")] = False,
    domain: RunningDomain = None,
    namespace: Namespace = "",
) -> None:
    """Show the running nodes' diagnostics. The exit status is 1 if one is an error."""
    from driver_tl_ros.system.supervisor import require_ros

    require_ros()
    from rich.live import Live

    from driver_tl_ros.nodes.client import Client, status_table

    with Client(domain, namespace) as client:
        statuses = client.statuses()
        with Live(status_table(statuses), auto_refresh=False, vertical_overflow="crop") as live:
            while watch:
                live.update(status_table(client.statuses()), refresh=True)
                if not live.console.is_terminal:
                    live.console.print(live.renderable)
    raise typer.Exit(any(each.level == "ERROR" for each in statuses))


def switch(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    domain: RunningDomain = None,
    namespace: Namespace = "",
) -> None:
    """Tell the running steering node who drives from now on."""
    from driver_tl_ros.system.supervisor import require_ros

    require_ros()
    from driver_tl_ros.nodes.client import Client

    with Client(domain, namespace) as client:
        client.switch_driver(name)
    typer.echo(f"The driver is now {name}")
