"""Replays side by side."""

from pathlib import Path
from typing import Annotated

import typer

from driver_tl_ros.errors import UserError


def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="OUT...", help="Output folders of `driver-tl replay`.")
    ],
) -> None:
    """Set replays' steering scores against the first one's, with the paired difference."""
    from driver_tl_ros.report.files import STEERING, SUMMARY
    from driver_tl_ros.report.scoring.comparison import (
        comparison_table,
        read_replay,
        settings_table,
    )

    # A batch's folder stands for the replays in it.
    found = [
        [folder]
        if (folder / SUMMARY).exists()
        else [p.parent for p in sorted(folder.glob(f"*/{SUMMARY}"))] or [folder]
        for folder in folders
    ]
    names = [
        [each.relative_to(folder) for each in own]
        for folder, own in zip(folders, found, strict=True)
    ]
    if len(folders) > 1 and (shared := sorted(set(names[0]).intersection(*names))):
        groups = [[folder / name for folder in folders] for name in shared]
    else:
        groups = [[each for own in found for each in own]]
    for group in groups:
        replays = [read_replay(str(each), each / STEERING, each / SUMMARY) for each in group]
        if len(replays) < 2:
            raise UserError("compare takes the output folders of at least two replays")
        settings_table(replays).show()
        comparison_table(replays).show()
    for folder, own in zip(folders, found, strict=True):
        for each in sorted(set(own).difference(*groups)):
            typer.echo(f"Left out, because another batch than {folder} lacks it: {each}")
