"""`driver-tl convert`: several files of one drive as one standard bag."""

import math
import os
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.cli.options import Overrides, ParamsFile
from driver_tl_ros.errors import UserError


def convert(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Bags, tables, CAN logs or MDF files.")
    ],
    out: Annotated[Path, typer.Option(metavar="BAG", help="The new bag's folder.")],
    offsets: Annotated[
        list[float] | None,
        typer.Option(
            "--offset",
            metavar="SECONDS",
            help="Add this to a file's times, instead of matching its clock; once for each file "
            "after the first.",
        ),
    ] = None,
    params_file: ParamsFile = None,
    overrides: Overrides = None,
) -> None:
    """Write the files of one drive as one bag of standard messages, with their clocks matched."""
    from driver_tl_ros.parameters.loading import load
    from driver_tl_ros.recordings.bags.standard import write_bag
    from driver_tl_ros.recordings.inspection import Inspection
    from driver_tl_ros.recordings.kinds import open_log
    from driver_tl_ros.recordings.merging import arrange, merged_samples
    from driver_tl_ros.recordings.reading import Recording
    from driver_tl_ros.report.tables import Table

    if os.path.lexists(out):
        raise UserError(f"--out {out} exists already: name a new folder")
    if offsets and (len(offsets) != len(files) - 1 or not all(map(math.isfinite, offsets))):
        raise UserError("--offset takes one number for each file after the first")
    parameters, recordings = load(params_file, overrides), []
    for path in files:
        inspection = Inspection(open_log(path, parameters), parameters, partial=True)
        inspection.run()
        for line in inspection.notes:
            typer.echo(f"{path.name}: {line}")
        recordings.append(Recording(inspection.log, inspection.parameters, partial=True))
    drive = arrange(recordings, offsets or ())
    rows = [
        (f.name, ", ".join(sorted(f.roles)) or "nothing", f"{f.clock.offset:+.3f}", f.basis)
        for f in drive
    ]
    Table("files", "Files", ("file", "gives", "seconds added", "clock"), rows).show()
    facts = {"simulated": "true"} if any(each.simulated for each in recordings) else {}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".driver_tl_", dir=out.parent) as folder:
        write_bag(Path(folder, out.name), merged_samples(drive), custom_data=facts)
        Path(folder, out.name).rename(out)
    typer.echo(f"Wrote {out}. Next:\n  {shlex.join(['driver-tl', 'inspect', str(out)])}")
