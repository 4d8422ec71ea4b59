"""Learnt state on disk: private, locked, with a last good copy, and never deleted when damaged."""

from __future__ import annotations

import fcntl
import glob
import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from driver_tl_ros.errors import DamagedFileError
from driver_tl_ros.learning.archive import PARTIAL_SUFFIX

T = TypeVar("T")

PRIVATE = 0o600


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "driver_tl_ros"


def make_private_folders(path: Path) -> None:
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(0o700, exist_ok=True)


class StateFile(Generic[T]):
    """One stored value. `read(path)` and `write(value, path, mode)` are its format's own.

    Without a `last_good_copy`, deleting the file deletes all that was stored.
    """

    def __init__(
        self,
        path: Path,
        read: Callable[[Path], T],
        write: Callable[[T, Path, int], None],
        last_good_copy: bool = True,
    ) -> None:
        self.path = path
        self.notes: list[str] = []  # what could not be read, for the log and the diagnostics
        self._copies = [path.with_name(path.name + ".previous")] if last_good_copy else []
        self._read = read
        self._write = write

    def __str__(self) -> str:
        return str(self.path)

    def load(self) -> T | None:
        """The newest readable value. A file of a newer version raises, and stays where it is."""
        try:
            with self._locked():
                return self._load()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self.notes.append(f"cannot read {self.path}: {error.strerror}")
            return None

    def save(self, value: T) -> None:
        self.update(lambda _: value)

    def update(self, change: Callable[[T | None], T]) -> T:
        """Store `change(stored value)` while no other process can. Raises OSError if it cannot."""
        make_private_folders(self.path.parent)
        with self._locked():
            value = change(self._load())
            for leftover in self.path.parent.glob(
                f".{glob.escape(self.path.name)}.*{PARTIAL_SUFFIX}"
            ):
                leftover.unlink()
            fresh = self.path.with_name(f".{self.path.name}.new{PARTIAL_SUFFIX}")
            self._write(value, fresh, PRIVATE)
            for copy in self._copies if self.path.exists() else ():
                copy.unlink(missing_ok=True)
                os.link(self.path, copy)
            os.replace(fresh, self.path)
            return value

    def retire(self) -> None:
        """Start afresh, keeping what is stored under another name. Raises OSError if it cannot."""
        if self.path.parent.is_dir():
            with self._locked():
                for path in (*self._copies, self.path):
                    if path.exists():
                        path.rename(_unused(path, "reset"))

    def delete(self) -> None:
        """Remove the file's whole folder, once any save under way has ended."""
        with self._locked():
            shutil.rmtree(self.path.parent)

    def _load(self) -> T | None:
        for path in (self.path, *self._copies):
            if path.exists():
                try:
                    return self._read(path)
                except DamagedFileError:
                    self._set_aside(path)
        return None

    def _set_aside(self, path: Path) -> None:
        aside = _unused(path, "damaged")
        try:
            path.rename(aside)
            self.notes.append(f"{path} is damaged, and was set aside as {aside.name}")
        except OSError as error:
            self.notes.append(f"{path} is damaged, and cannot be set aside: {error.strerror}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # Locking the folder itself also works on a read-only disk, and ends with the process.
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _unused(path: Path, reason: str) -> Path:
    names = (path.with_name(f"{path.name}.{reason}-{n}") for n in itertools.count(1))
    return next(name for name in names if not name.exists())
