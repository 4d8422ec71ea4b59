"""Stored files: their container, how learnt state is kept, and how it is deleted for good."""

from __future__ import annotations

import fcntl
import itertools
import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from driver_tl_ros.errors import DamagedFileError, UserError
from driver_tl_ros.samples import Array

T = TypeVar("T")

MAX_BYTES = 1 << 30  # unpacked
PRIVATE = 0o600
PARTIAL_SUFFIX = ".partial"
_HEADER = "header.json"
_SCRATCH_PREFIX = "driver_tl_scratch_"
# The names of the copies of a file, as regular expressions with its own name for {0}.
_WRITTEN = r"\.{0}\.\w{{8}}\.partial"  # by Format.write
_SAVED = r"\.{0}\.new\.partial|\.\.{0}\.new\.partial\.\w{{8}}\.partial"  # by StateFile.update
_KEPT = r"{0}(\.previous)?(\.(damaged|reset)-\d+)?"


@dataclass(frozen=True)
class Format:
    """A versioned, pickle-free npz file with a JSON header."""

    name: str
    version: int

    def write(
        self, path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array], mode: int = 0o644
    ) -> None:
        """Replace `path` in one step: a power cut leaves the old file or the new one."""
        text = json.dumps({**header, "format": self.name, "version": self.version})
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(_copies(path, _WRITTEN))
        handle, partial = tempfile.mkstemp(PARTIAL_SUFFIX, f".{path.name}.", path.parent)
        try:
            with open(handle, "wb") as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # shows that its writer is alive
                with zipfile.ZipFile(file, "w") as archive:
                    # Entries carry no date, so equal contents give equal bytes.
                    archive.writestr(zipfile.ZipInfo(_HEADER), text)
                    for name, array in arrays.items():
                        entry = zipfile.ZipInfo(f"{name}.npy")
                        entry.compress_type = zipfile.ZIP_DEFLATED
                        with archive.open(entry, "w") as member:
                            np.save(member, array, allow_pickle=False)
                file.flush()
                os.fchmod(handle, mode)
                os.fsync(handle)
                os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def read(self, path: Path, build: Callable[[dict[str, Any], dict[str, Array]], T]) -> T:
        """`build(header, arrays)` of the file. Whatever `build` raises counts as damage."""
        try:
            file = path.open("rb")
        except OSError as error:
            raise UserError(f"cannot open the {self.name} {path}: {error.strerror}") from error
        try:
            with file, zipfile.ZipFile(file) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise UserError(f"{path} unpacks to more than the limit of 1 GiB")
                header = json.loads(archive.read(_HEADER))
                self._check(path, header)
                return build(header, _arrays(archive))
        except UserError:
            raise
        except Exception as error:  # zipfile, zlib, json and numpy each have their own kinds
            raise DamagedFileError(f"{path} is damaged, or not a {self.name}: {error!r}") from error

    def _check(self, path: Path, header: Mapping[str, Any]) -> None:
        if header["format"] != self.name:
            raise UserError(f"{path} holds a {header['format']!r}, not a {self.name}")
        if header["version"] > self.version:
            raise UserError(
                f"{path} is a {self.name} of version {header['version']}, and this release reads "
                f"up to version {self.version}: upgrade driver_tl_ros"
            )


def _arrays(archive: zipfile.ZipFile) -> dict[str, Array]:
    arrays = {}
    for name in archive.namelist():
        if name != _HEADER:
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # reaching the end also verifies the checksum
                    raise ValueError(f"{name} is longer than its shape")
            if not np.isfinite(array).all():
                raise ValueError(f"{name} is not finite")
            arrays[name.removesuffix(".npy")] = array
    return arrays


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
        self._backups = [path.with_name(path.name + ".previous")] if last_good_copy else []
        self._read = read
        self._write = write

    def __str__(self) -> str:
        return str(self.path)

    def load(self) -> T | None:
        """The newest readable value. A file of a newer version raises, and stays where it is."""
        remove_leftovers(self.path)
        try:
            with locked(self.path.parent):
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
        with locked(self.path.parent):
            value = change(self._load())
            remove_abandoned(_copies(self.path, _WRITTEN, _SAVED))
            fresh = self.path.with_name(f".{self.path.name}.new{PARTIAL_SUFFIX}")
            self._write(value, fresh, PRIVATE)
            for copy in self._backups if self.path.exists() else ():
                copy.unlink(missing_ok=True)
                os.link(self.path, copy)
            os.replace(fresh, self.path)
            return value

    def retire(self) -> None:
        """Start afresh, keeping what is stored under another name. Raises OSError if it cannot."""
        if self.path.parent.is_dir():
            with locked(self.path.parent):
                for path in (*self._backups, self.path):
                    if path.exists():
                        path.rename(_unused(path, "reset"))

    def delete(self) -> None:
        """Remove the file's whole folder, once any save under way has ended."""
        remove_leftovers()
        with locked(self.path.parent):
            # The file goes last, so that nothing is left out of sight if this is killed.
            for path in sorted(self.path.parent.iterdir(), key=lambda each: each == self.path):
                if not path.is_dir():
                    path.unlink()
            shutil.rmtree(self.path.parent)

    def _load(self) -> T | None:
        for path in (self.path, *self._backups):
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


def delete_with_copies(path: Path) -> list[Path]:
    """Delete a stored file and every copy that was made of it, even if the file itself is gone.

    It waits for a save under way. Returns what was deleted, and raises OSError if it cannot.
    """
    path = path.resolve()
    remove_leftovers()
    if not path.parent.is_dir():
        return []
    with locked(path.parent):
        # The file goes last, so that nothing is left out of sight if this is killed.
        doomed = sorted(_copies(path, _WRITTEN, _SAVED, _KEPT), key=lambda each: each == path)
        for each in doomed:
            each.unlink()
    return doomed


def remove_leftovers(*paths: Path) -> None:
    """Delete what killed processes left: beside `paths`, in the state folder, and as scratch."""
    for path in paths:
        with suppress(OSError), locked(path.parent):
            remove_abandoned(_copies(path, _WRITTEN, _SAVED))
    with suppress(OSError):
        for partial in list(state_folder().glob(f"**/.*{PARTIAL_SUFFIX}")):
            with suppress(OSError), locked(partial.parent):
                remove_abandoned([partial])
        for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*"):
            with suppress(OSError):
                if any(folder.iterdir()):  # an empty one may be about to be locked
                    remove_abandoned([folder])


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder. If this process is killed, the next run deletes it."""
    remove_leftovers()
    with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX) as name, locked(Path(name)):
        yield Path(name)


def _copies(path: Path, *patterns: str) -> list[Path]:
    pattern = re.compile("|".join(patterns).format(re.escape(path.name)))
    return [each for each in path.parent.iterdir() if pattern.fullmatch(each.name)]


def remove_abandoned(paths: list[Path]) -> None:
    """Remove those that no living process has locked."""
    for path in paths:
        with suppress(OSError), locked(path, wait=False):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Lock a file or folder. That also works on a read-only disk, and ends with the process."""
    handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)


def _unused(path: Path, reason: str) -> Path:
    names = (path.with_name(f"{path.name}.{reason}-{n}") for n in itertools.count(1))
    return next(name for name in names if not name.exists())
