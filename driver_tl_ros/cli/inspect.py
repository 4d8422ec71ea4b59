"""`driver-tl inspect`: what is in a recording, and a parameter file for it."""

from __future__ import annotations

import itertools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driver_tl_ros.cli.options import Overrides, ParamsFile
from driver_tl_ros.errors import UserError
from driver_tl_ros.report.tables import Table

if TYPE_CHECKING:
    from driver_tl_ros.recordings.inspection import Inspection

MAX_LISTED = 60  # columns of a table


def inspect(
    recording: Annotated[
        Path,
        typer.Argument(metavar="RECORDING", help="A bag, table, CAN log or MDF file, or `demo`."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The new parameter file. Default: NAME_params.yaml here."
        ),
    ] = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Show what a recording holds, find and check its signals, and write a parameter file."""
    from driver_tl_ros.offline.destinations import beginning_with, check_file
    from driver_tl_ros.parameters.loading import load, to_text
    from driver_tl_ros.recordings.inspection import Inspection
    from driver_tl_ros.recordings.kinds import open_log

    parameters = load(params_file, overrides)
    if out and not out.is_dir():
        check_file(out, beginning_with("parameter file from inspect", "/**:"), [recording])
    inspection = Inspection(open_log(recording, parameters), parameters)
    try:
        inspection.run()
    finally:  # the topics are what a user needs most when no role could be filled
        _show(inspection)
    text = to_text(inspection.parameters, inspection.reasons)
    typer.echo(f"\n{text}")
    name = f"{inspection.log.path.resolve().stem}_params.yaml"
    path = _save(text, out / name if out and out.is_dir() else out or Path(name), out)
    command = ["driver-tl", "replay", str(recording), "--params-file", str(path), "--out", "out"]
    typer.echo(f"Wrote {path}. Next:\n  {shlex.join(command)}")


def _show(inspection: Inspection) -> None:
    from driver_tl_ros.recordings.inspection import GAP

    _contents(inspection).show()
    streams = [
        (role, t.rate, f"{t.lead:+.3f}", t.gaps, t.longest_gap, t.repeats, t.reversals)
        for role, t in inspection.timings.items()
    ]
    if streams:
        headings = ("role", "Hz", "clock offset, s", "gaps", "longest, s", "repeats", "backwards")
        note = f"Clock offset: stamp less time of arrival. Gap: over {GAP} s between stamps."
        Table("streams", "Samples", headings, streams, note).show()
    for line in inspection.notes:
        typer.echo(line)


def _contents(inspection: Inspection) -> Table:
    """The columns, topics or buses, and the roles that they were given."""
    from driver_tl_ros.recordings.bags.bag import Bag
    from driver_tl_ros.recordings.columns import ColumnFile

    log, roles = inspection.log, {name: ", ".join(each) for name, each in inspection.roles.items()}
    if isinstance(log, ColumnFile):
        roles |= {name: each for pair, each in roles.items() for name in pair.split(" and ")}
        listed = sorted(log.columns, key=lambda each: each.name not in roles)[:MAX_LISTED]
        cells = [(each.name, each.unit, roles.get(each.name, "")) for each in listed]
        title = f"{log.path}: {len(log.columns)} columns"
        return Table("columns", title, ("column", "unit", "role"), cells)
    if isinstance(log, Bag):
        start, end = log.start, log.end
        streams = [(name, topic.msgtype, topic.count) for name, topic in log.topics.items()]
    else:
        start, end, counts = log.extent
        streams = [(bus, "CAN bus", count) for bus, count in counts.items()]
    seconds = max(end - start, 1e-3)
    rows = [(name, kind, n, n / seconds, roles.get(name, "")) for name, kind, n in sorted(streams)]
    columns = ("topic", "type", "messages", "Hz", "role")
    return Table("topics", f"{log.path}: {seconds:.1f} s", columns, rows)


def _save(text: str, path: Path, asked: Path | None) -> Path:
    """A file that holds anything else may have been edited, so it is never replaced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
    for candidate in itertools.chain([path], numbered):
        try:
            with candidate.open("x", encoding="utf-8") as file:
                file.write(text)
            break
        except FileExistsError:
            if candidate.is_file() and candidate.read_bytes() == text.encode():
                break
            if candidate == asked:
                raise UserError(f"{asked} exists already; give --out a new name") from None
    return candidate
