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
    from driver_tl_ros.report import comparison
    from driver_tl_ros.report.files import SUMMARY

    batches = [{path.parent.name for path in folder.glob(f"*/{SUMMARY}")} for folder in folders]
    if not all(batches) or any((folder / SUMMARY).exists() for folder in folders):
        groups = [folders]
    elif len(folders) == 1:
        groups = [[folders[0] / name for name in sorted(batches[0])]]
    else:
        shared = set.intersection(*batches)
        groups = [[folder / name for folder in folders] for name in sorted(shared)]
        if unmatched := sorted(set.union(*batches) - shared):
            typer.echo(f"Left out, as they are not in every batch: {', '.join(unmatched)}")
    if not groups or len(groups[0]) < 2:
        raise UserError("compare takes two or more replays, or batches of the same recordings")
    for group in groups:
        replays = [comparison.read_replay(folder) for folder in group]
        comparison.settings_table(replays).show()
        for other in replays[1:]:
            comparison.comparison_table(replays[0], other).show()
