"""The one rule for every `--out`: a command replaces only its own kind of output.

It is checked before any time goes into the work.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.storage import PARTIAL_SUFFIX, Format, locked, remove_abandoned

EARLIER = ".previous"  # ends the name of a result that a later run has not yet replaced
HEAD_BYTES = 4096


class OutputKind(NamedTuple):
    name: str  # completes "... is not a"
    recognises: Callable[[Path], bool]
    streams: bool = False  # it may also go to a pipe or a device, as /dev/stdout


FolderKind = Mapping[str, OutputKind]  # by the file's name, or a shell pattern of names


def stored(kind: Format) -> OutputKind:
    """A whole file of this format, in a version that this release reads."""

    def recognises(path: Path) -> bool:
        try:
            return kind.read(path, lambda header, arrays: True)
        except UserError:
            return False

    return OutputKind(kind.name, recognises)


def beginning_with(name: str, start: str, streams: bool = False) -> OutputKind:
    return OutputKind(name, lambda path: head(path).startswith(start.encode()), streams)


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def check_file(out: Path, kind: OutputKind, inputs: Iterable[Path] = ()) -> None:
    """Raises UserError unless `out` can be written, and is new, empty or of this kind."""
    if out.is_dir():
        raise UserError(f"--out {out} is a folder: name a file")
    if out.exists() and any(each.exists() and out.samefile(each) for each in inputs):
        raise UserError(f"--out {out} is also an input: name another file")
    if kind.streams and (out.is_fifo() or out.is_char_device()):
        return
    if not _replaceable(out, kind):
        raise UserError(f"--out {out} exists and is not a {kind.name}: name another file")
    _check_writable(out)
    if not (kind.streams and out.exists()):  # a new file takes the old one's place
        _check_writable(out.parent)


def claim_folder(out: Path, kind: FolderKind) -> set[str]:
    """As `check_file`, for each name that the command writes.

    Earlier results are then renamed, so that a failure leaves none that looks current, and loses
    none. Returns their new names.
    """
    if os.path.lexists(out) and not out.is_dir():
        raise UserError(f"--out {out} is a file: name a folder")
    _check_writable(out)
    earlier = {}
    for path in sorted(out.iterdir()) if out.exists() else ():
        name = path.name.removesuffix(EARLIER)
        if own := next((kind[each] for each in kind if fnmatchcase(name, each)), None):
            if not _replaceable(path, own):
                raise UserError(
                    f"{path} exists and is not a {own.name}: move it, or name another --out"
                )
            earlier[path] = name + EARLIER
    for path, name in earlier.items():
        path.replace(out / name)
    remove_abandoned(list(out.glob(f".????????{PARTIAL_SUFFIX}")))  # left by killed runs
    return set(earlier.values())


@contextmanager
def filling_folder(out: Path, kind: FolderKind) -> Iterator[Path]:
    """Yields a folder to write in. Its files replace the earlier results once all went well."""
    earlier = claim_folder(out, kind)
    out.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(PARTIAL_SUFFIX, ".", out))
    try:
        with locked(staging):
            yield staging
    except BaseException:
        shutil.rmtree(staging)
        raise
    for path in list(staging.iterdir()):
        if not os.path.lexists(out / path.name):
            path.rename(out / path.name)
            if path.name + EARLIER in earlier:
                (out / (path.name + EARLIER)).unlink(missing_ok=True)
    if unplaced := next(staging.iterdir(), None):
        raise UserError(f"{out / unplaced.name} is in the way; the new one is {unplaced}")
    staging.rmdir()


def _replaceable(path: Path, kind: OutputKind) -> bool:
    if not os.path.lexists(path):
        return True
    return path.is_file() and (not path.stat().st_size or kind.recognises(path))


def _check_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
        raise UserError(f"--out cannot be written: {nearest} is read-only, or is not a folder")
