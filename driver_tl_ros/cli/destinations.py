"""What `--out` may name, checked before any time goes into the work."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from driver_tl_ros.errors import UserError

if TYPE_CHECKING:
    from driver_tl_ros.learning.archive import Format


def check_writable(out: Path, inputs: list[Path]) -> None:
    _refuse_folder(out)
    if out.exists() and any(map(out.samefile, inputs)):
        raise UserError(f"--out {out} is also an input: name another file")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out if out.exists() else out.parent, os.W_OK):
        raise UserError(f"--out {out} cannot be written")


def check_replaceable(out: Path, kind: Format) -> None:
    """Only a file of this format may be replaced: a slip must not cost a bag or a profile."""
    _refuse_folder(out)
    if out.exists() and out.stat().st_size:
        try:
            kind.read(out, lambda header, arrays: None)
        except UserError:
            raise UserError(
                f"--out {out} exists and is not a {kind.name}: name another file"
            ) from None


def _refuse_folder(out: Path) -> None:
    if out.is_dir():
        raise UserError(f"--out {out} is a folder: name a file")
