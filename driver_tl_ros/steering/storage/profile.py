"""What has been learnt from one driver, kept between drives.

A profile holds samples and no fitted model, so it serves whichever source model is in use.
"""

from __future__ import annotations

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.archive import Format
from driver_tl_ros.learning.state_file import StateFile, make_private_folders, state_folder
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.data.rows import DESCRIPTION, Rows

FORMAT = Format("driver profile", 1)
FILE = "steering.npz"
UNNAMED = "default"  # who drives a real car when nobody is named
MAX_NAME = 80  # bytes


class _ForgottenError(Exception):
    """Abandons a save."""


class Profile:
    """One driver's stored samples. Once the driver is forgotten, this object saves nothing."""

    def __init__(self, name: str) -> None:
        if not name.strip() or len(os.fsencode(name)) > MAX_NAME:
            raise UserError(f"a driver's name takes 1 to {MAX_NAME} bytes, not {name[:100]!r}")
        self.name = name
        escaped = re.sub(r"^\.|[%/\\\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", name)
        self.file = StateFile(_folder() / escaped / FILE, read, write)
        # `forget` renews this empty folder's date, which tells every process that holds samples.
        self._marker = state_folder() / "forgotten" / hashlib.sha256(os.fsencode(name)).hexdigest()
        self._marked = self._marker_date()

    def __str__(self) -> str:
        return f"the profile of {self.name!r}"

    @property
    def notes(self) -> list[str]:
        return self.file.notes

    @property
    def forgotten(self) -> bool:
        """Whether any process has forgotten the driver since this object was made."""
        return self._marker_date() not in (self._marked, None)

    def load(self) -> Buffer:
        return self.file.load() or Buffer()

    def save(self, value: Buffer) -> None:
        """Add to what is stored, which another process may have extended meanwhile."""

        def merged(stored: Buffer | None) -> Buffer:
            if self.forgotten:  # again, now that the lock keeps `forget` out
                raise _ForgottenError
            return (stored or Buffer()).merged(value)

        if not self.forgotten:
            with suppress(_ForgottenError):
                self.file.update(merged)

    def retire(self) -> None:
        self.file.retire()

    def forget(self) -> None:
        """Delete the profile with its earlier copies, and what running processes hold of it."""
        try:
            make_private_folders(self._marker)
            os.utime(self._marker, ns=(time.time_ns(),) * 2)
        finally:
            with suppress(FileNotFoundError, NotADirectoryError):
                self.file.delete()

    def _marker_date(self) -> int | None:
        try:
            return self._marker.stat().st_mtime_ns
        except OSError:
            return None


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
