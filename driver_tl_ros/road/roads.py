"""Remembered roads as a value, how new passes are merged into them, and their file.

The file is a record of where the car has been, so only its owner can read it.
"""

from __future__ import annotations

import secrets
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.errors import DamagedFileError, UserError
from driver_tl_ros.learning.storage import (
    PRIVATE,
    Format,
    StateFile,
    delete_with_copies,
    remove_leftovers,
)
from driver_tl_ros.road.odometer import APART
from driver_tl_ros.samples import Array

LINK = 8  # m
MAX_PASSES = 24  # over one road that are kept and averaged: the newest
TURN_UNIT = 1e-5  # rad; in 16 bits, a metre can turn as tightly as a circle of radius 3 m
STAMP_UNIT, STAMPS = 0.01, 65_535  # s, and how many there are before they wrap
COLUMN = 1 << 32  # cells in a column

MAX_KILOMETRES = 20_000
MIN_LINKS = 4  # of a pass
PLACE = 64.0  # m; the side of the squares in which passes are counted
APPROACH = 32  # links kept either side of a rarely driven stretch, so that its branch stays whole

FORMAT = Format("roads file", 2)
CENTIMETRES = 100
HEAD_BYTES = 256  # within which the format's name stands, uncompressed


class Roads:
    """Passes in the order driven, each as its n links in the order driven.

    positions  (n,) x + iy of each link's start, in whole centimetres
    turns      (n, LINK) the left turn over each metre, in TURN_UNIT
    first      (n,) True on the first link of a pass
    drives     (n,) a number that all links of one drive share; by default a pass is a drive
    stamps     (n,) the time at each link's start in STAMP_UNIT, wrapped to 1...STAMPS. It is 0
               unless the drive has no noise, so that no real drive's times or speeds are kept.
    """

    def __init__(
        self,
        positions: Array | None = None,
        turns: Array | None = None,
        first: Array | None = None,
        drives: Array | None = None,
        stamps: Array | None = None,
    ) -> None:
        self.positions = np.zeros(0, complex) if positions is None else positions
        self.turns = np.zeros((0, LINK), np.int16) if turns is None else turns
        self.first = np.zeros(0, bool) if first is None else first
        self.stamps = np.zeros(len(self), np.uint16) if stamps is None else stamps
        if drives is None:
            starts = self.positions[self.first], self.turns[self.first], self.stamps[self.first]
            numbers = [0, *map(drive_number, *starts)]
            drives = np.array(numbers, np.uint32)[self.first.cumsum()]
        self.drives: Array = drives

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, links: slice | Array) -> Roads:
        return Roads(*(each[links] for each in self.arrays))

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.positions, self.turns, self.first, self.drives, self.stamps

    @property
    def kilometres(self) -> float:
        return len(self) * LINK / 1000

    @staticmethod
    def joined(parts: Iterable[Roads]) -> Roads:
        columns = zip(*(part.arrays for part in (Roads(), *parts)), strict=True)
        return Roads(*map(np.concatenate, columns))

    def only(self, kept: Array) -> Roads:
        """The links that `kept` marks. A pass that loses its middle becomes two."""
        roads = self[kept]
        roads.first |= np.append(True, ~kept)[:-1][kept]
        return roads


def drive_number(position: complex, turns: Array, stamp: int) -> int:
    """From a drive's first link, so that it holds nothing that the file does not."""
    return zlib.crc32(np.array([position, *turns, stamp], complex).tobytes()) | 1


def cells(positions: Array, size: float) -> Array:
    """One integer for each square of side `size`, which ascends with y within a column."""
    keys = np.floor(positions.real / size).astype(np.int64)
    keys *= COLUMN
    keys += np.floor(positions.imag / size).astype(np.int64)
    return keys


def merged(stored: Roads, new: Roads) -> Roads:
    """Adding the same passes again, or a run that has since driven on, adds only what is new."""
    repeated = np.isin(_fingerprints(stored), _fingerprints(new))
    roads = Roads.joined([stored.only(_by_pass(stored, ~repeated) > 0), new])
    kept = _near(roads, _later_visits(roads) < MAX_PASSES)
    kept &= _by_pass(roads, kept) >= MIN_LINKS
    kept[np.flatnonzero(kept)[: -MAX_KILOMETRES * 1000 // LINK]] = False
    return roads.only(kept)


def _fingerprints(roads: Roads) -> Array:
    """Equal for links that are the same recording, and for almost no others."""
    halves = np.ascontiguousarray(roads.turns).view(np.int64)
    return cells(roads.positions, 0.25) + 1_000_003 * halves[:, 0] + halves[:, 1] + roads.stamps


def _by_pass(roads: Roads, marked: Array) -> Array:
    """For each link, how many of its pass's links are marked."""
    passes = roads.first.cumsum() - 1
    return np.bincount(passes, marked)[passes]


def _later_visits(roads: Roads) -> Array:
    """For each link, how often its square was crossed later, in about the same direction."""
    steps = np.diff(roads.positions, prepend=0j)
    squares = cells(roads.positions, PLACE)
    enters = roads.first | (np.diff(squares, prepend=0) != 0)
    starts = np.flatnonzero(enters)
    if not len(starts):
        return starts
    travel = np.add.reduceat(steps * ~roads.first, starts)
    keys = squares[starts] * 8 + np.rint(np.angle(travel) / (np.pi / 4)).astype(int) % 8
    order = np.argsort(keys, kind="stable")
    later = np.empty(len(keys), int)
    later[order] = keys[order].searchsorted(keys[order], "right") - 1 - np.arange(len(keys))
    return later[enters.cumsum() - 1]


def _near(roads: Roads, marked: Array) -> Array:
    """The links within APPROACH of a stretch of their pass that is marked for two squares on end.

    A pass that only clips the corner of a square is rare there, but it is no other road.
    """
    window = int(2 * PLACE) // LINK
    rare = _around(roads, ~marked, window // 2) == 0
    return _around(roads, rare, APPROACH + window // 2) > 0


def _around(roads: Roads, marked: Array, links: int) -> Array:
    """For each link, how many of those in its pass and within `links` of it are marked."""
    bounds = np.append(np.flatnonzero(roads.first), len(roads))
    passes, index = roads.first.cumsum() - 1, np.arange(len(roads))
    total = np.append(0, marked.cumsum())
    low, high = np.maximum(index - links, bounds[passes]), index + links + 1
    return total[np.minimum(high, bounds[passes + 1])] - total[low]


class StoredRoads(NamedTuple):
    roads: Roads
    # Drawn when the file is made, and kept by every save. So a run can tell that its file was
    # deleted, even if another has been made under that name.
    identity: str


def read(path: Path) -> Roads:
    remove_leftovers(path.resolve())
    return _read(path).roads


def write(roads: Roads, path: Path) -> None:
    _write(StoredRoads(roads, secrets.token_hex(8)), path, PRIVATE)


def forget(path: Path) -> list[Path]:
    """Delete a roads file, and all its copies even if it is gone. Returns what was deleted."""
    if path.is_dir() or (path.exists() and path.stat().st_size and not _is_roads_file(path)):
        raise UserError(f"{path} is not a {FORMAT.name}, so nothing was deleted")
    return delete_with_copies(path)


class RoadsFile:
    """As a car keeps it. A damaged one is set aside; any other kind of file is left alone."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._file = StateFile(self.path, _read_own, _write, last_good_copy=False)
        self.notes = self._file.notes
        self.identity: str | None = None  # of the file that this run extends, once there is one

    def __str__(self) -> str:
        return str(self.path)

    def load(self) -> Roads | None:
        if (stored := self._file.load()) is None:
            return None
        self.identity = stored.identity
        return stored.roads

    def extend(self, new: Roads) -> Roads:
        """Add passes to those on disk, which another run may have extended. Returns them all."""
        notes = len(self.notes)

        def change(stored: StoredRoads | None) -> StoredRoads:
            if stored is None and (self.identity is None or len(self.notes) > notes):  # or damaged
                stored = StoredRoads(Roads(), self.identity or secrets.token_hex(8))
            elif stored is None or self.identity not in (None, stored.identity):
                raise UserError("it was deleted or replaced during this run")
            return stored._replace(roads=merged(stored.roads, new))

        roads, self.identity = self._file.update(change)
        return roads

    def save(self, value: Roads) -> None:
        self.extend(value)

    def retire(self) -> None:
        self._file.retire()


def _is_roads_file(path: Path) -> bool:
    """Of any version, and even if it is damaged."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return head.startswith(b"PK") and f'"{FORMAT.name}"'.encode() in head


def _read_own(path: Path) -> StoredRoads:
    try:
        return _read(path)
    except DamagedFileError:
        if _is_roads_file(path):
            raise
        raise UserError(f"{path} is not a {FORMAT.name}: set `roads` to another file") from None


def _read(path: Path) -> StoredRoads:
    """An empty file holds no roads."""
    empty = path.is_file() and not path.stat().st_size
    return StoredRoads(Roads(), "") if empty else FORMAT.read(path, _build)


def _write(stored: StoredRoads, path: Path, mode: int) -> None:
    roads = stored.roads
    places = np.column_stack([roads.positions.real, roads.positions.imag])
    places = np.rint(places * CENTIMETRES).astype(np.int64)
    arrays = {
        "lengths": np.diff(np.flatnonzero(roads.first), append=len(roads)),
        "starts": places[roads.first],
        "steps": (np.diff(places, axis=0, prepend=0) * ~roads.first[:, None]).astype(np.int16),
        "turns": roads.turns,
        "drives": roads.drives[roads.first],
        "stamps": roads.stamps,
    }
    FORMAT.write(path, {"identity": stored.identity}, arrays, mode)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> StoredRoads:
    lengths, starts, steps, turns = (arrays[n] for n in ("lengths", "starts", "steps", "turns"))
    count = len(turns)
    if (
        (starts.shape, steps.shape, turns.shape) != ((len(lengths), 2), (count, 2), (count, LINK))
        or (steps.dtype, turns.dtype) != (np.int16, np.int16)
        or lengths.sum() != count
        or (lengths < 1).any()
        or count * LINK > MAX_KILOMETRES * 1000
        or (np.abs(starts) > 2 * APART * CENTIMETRES).any()
    ):
        raise ValueError("its arrays do not fit together")
    firsts = lengths.cumsum() - lengths
    first = np.zeros(count, bool)
    first[firsts] = True
    places = steps.astype(float)  # whole centimetres, so the sums are exact
    places.cumsum(axis=0, out=places)
    for axis in range(2):
        places[:, axis] += np.repeat(starts[:, axis] - places[firsts, axis], lengths)
    places /= CENTIMETRES
    positions = places.view(complex)[:, 0]
    if header["version"] == 1:
        return StoredRoads(Roads(positions, turns, first), "")
    drives = np.repeat(arrays["drives"].reshape(len(lengths)).astype(np.uint32), lengths)
    stamps = arrays["stamps"].reshape(count).astype(np.uint16)
    return StoredRoads(Roads(positions, turns, first, drives, stamps), str(header["identity"]))
