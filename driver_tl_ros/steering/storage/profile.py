"""What one driver has taught the system, kept between drives.

A profile holds samples and no fitted model, so it serves whichever source model is in use.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.archive import Format
from driver_tl_ros.learning.state_file import StateFile, state_folder
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.data.rows import DESCRIPTION, Rows

FORMAT = Format("driver profile", 1)
FILE = "steering.npz"
UNNAMED = "default"  # who drives a real car when nobody is named
MAX_NAME = 80  # bytes


class Profile:
    def __init__(self, name: str) -> None:
        if not name.strip() or len(os.fsencode(name)) > MAX_NAME:
            raise UserError(f"a driver's name takes 1 to {MAX_NAME} bytes, not {name[:100]!r}")
        self.name = name
        escaped = re.sub(r"^\.|[%/\\\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", name)
        self.file = StateFile(_folder() / escaped / FILE, read, write)

    def load(self) -> Buffer:
        return self.file.load() or Buffer()

    def save(self, buffer: Buffer) -> None:
        """Add to what is stored, which another process may have extended meanwhile."""
        self.file.update(lambda stored: (stored or Buffer()).merged(buffer))

    def forget(self) -> None:
        """Delete the profile, with its earlier and damaged copies."""
        shutil.rmtree(self.file.path.parent)


def stored() -> list[Profile]:
    folders = sorted({path.parent.name for path in _folder().glob(f"*/{FILE}*")})
    return [Profile(unquote(folder)) for folder in folders]


def find(name: str) -> Profile:
    names = [profile.name for profile in stored()]
    if name not in names:
        raise UserError(
            f"there is no driver {name!r}; stored: {', '.join(map(repr, names)) or 'none'}"
        )
    return Profile(name)


def read(path: Path) -> Buffer:
    return FORMAT.read(path, _build)


def write(buffer: Buffer, path: Path, mode: int) -> None:
    FORMAT.write(
        path, DESCRIPTION, {**buffer.rows.to_arrays(), "manoeuvres": buffer.manoeuvres}, mode
    )


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> Buffer:
    return Buffer(Rows.from_arrays(arrays), arrays["manoeuvres"].astype(np.int64).ravel())


def _folder() -> Path:
    return state_folder() / "drivers"
