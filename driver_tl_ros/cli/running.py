"""Commands for nodes that are running, where there is no `ros2` command."""

from typing import Annotated

import typer

from driver_tl_ros.cli.live import Namespace

Domain = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=232, help="Their ROS domain. Default: the shell's."),
]


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Keep it current until Ctrl-C.")] = False,
    domain: Domain = None,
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
    domain: Domain = None,
    namespace: Namespace = "",
) -> None:
    """Tell the running steering node who drives from now on."""
    from driver_tl_ros.system.supervisor import require_ros

    require_ros()
    from driver_tl_ros.nodes.client import Client

    with Client(domain, namespace) as client:
        client.switch_driver(name)
    typer.echo(f"The driver is now {name}")
