"""A driver's profile: its file, where that is kept between drives, and how it is forgotten."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import Format, StateFile, make_private_folders, state_folder
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.rows import DESCRIPTION, Buffer, from_arrays, to_arrays

T = TypeVar("T")

FORMAT = Format("driver profile", 3)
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
        self.update(self.file, lambda stored: (stored or Buffer()).merged(value))

    def update(self, file: StateFile[T], change: Callable[[T | None], T]) -> None:
        """Change one of this driver's files, unless the driver has been forgotten."""

        def checked(stored: T | None) -> T:
            if self.forgotten:  # again, now that the lock keeps `forget` out
                raise _ForgottenError
            return change(stored)

        if not self.forgotten:
            with suppress(_ForgottenError):
                file.update(checked)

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


def read(path: Path) -> Buffer:
    return FORMAT.read(path, _build)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> Buffer:
    return Buffer(
        from_arrays(header, arrays).compact(), arrays["manoeuvres"].astype("int64").ravel()
    )


def write(buffer: Buffer, path: Path, mode: int) -> None:
    arrays = {**to_arrays(buffer.rows), "manoeuvres": buffer.manoeuvres}
    FORMAT.write(path, DESCRIPTION, arrays, mode)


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


def _folder() -> Path:
    return state_folder() / "drivers"
