"""Trajectory learning and prediction on files."""

from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.cli.options import Overrides, ParamsFile
from driver_tl_ros.errors import UserError


def learn_tracks(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Track CSVs or bags of one scenario each, in order."),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Learn scenarios one after another, without forgetting the earlier ones."""
    from driver_tl_ros.offline import destinations
    from driver_tl_ros.offline.fleet import Fleet
    from driver_tl_ros.offline.tracks.sites import find_site
    from driver_tl_ros.parameters.loading import load
    from driver_tl_ros.trajectory.dgsm.model_file import FORMAT, starting_model, write
    from driver_tl_ros.trajectory.dgsm.update import require_device

    parameters = load(params_file, overrides)
    start = learnt = starting_model(parameters.trajectory)
    sites = [find_site(folder, Fleet()) for folder in folders]
    inputs = [path for site in sites for path in site.tables + site.bags]
    destinations.check_file(out, destinations.stored(FORMAT), inputs)
    require_device(parameters.trajectory.device)

    from driver_tl_ros.trajectory.dgsm.algorithm import learn_site

    left_out = []
    for count, site in enumerate(sites, 1):
        try:
            seen, problems = site.read(parameters, Fleet())
        except UserError as error:
            left_out.append(str(error))
            continue
        left_out += problems
        typer.echo(f"[{count}/{len(sites)}] {site.name}: {len(seen.windows)} windows")
        learnt, summary = learn_site(learnt, seen, parameters.trajectory)
        write(learnt, out)
        typer.echo(f"  {summary}")
    if left_out:
        rest = f". {out} holds all the rest" if learnt is not start else ""
        raise UserError("; ".join(left_out) + rest)
    typer.echo(f"Wrote {out}")


def predict_tracks(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from learn-tracks.")],
    tracks: Annotated[
        Path,
        typer.Argument(
            metavar="TRACKS", help="A bag, or a CSV of track_id, frame_id, x, y at 10 Hz."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write.")],
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Write the most likely next 4 s of every object, and learn nothing."""
    from threadpoolctl import threadpool_limits

    from driver_tl_ros.offline.tracks.prediction import predict_to_file
    from driver_tl_ros.parameters.loading import load

    with threadpool_limits(1):
        count = predict_to_file(model, tracks, out, load(params_file, overrides))
    typer.echo(f"Wrote {count} futures to {out}", err=True)
