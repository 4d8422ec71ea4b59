"""The roads file: a record of where the car has been, which only its owner can read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.errors import DamagedFileError, UserError
from driver_tl_ros.learning.archive import Format
from driver_tl_ros.learning.state_file import PRIVATE, StateFile
from driver_tl_ros.road.frames import APART
from driver_tl_ros.road.memory.merging import MAX_KILOMETRES, merged
from driver_tl_ros.road.memory.roads import LINK, Roads
from driver_tl_ros.samples import Array

FORMAT = Format("roads file", 1)
CENTIMETRES = 100
HEAD_BYTES = 256  # within which the format's name stands, uncompressed


def read(path: Path) -> Roads:
    """An empty file holds no roads."""
    return Roads() if path.is_file() and not path.stat().st_size else FORMAT.read(path, _build)


def write(roads: Roads, path: Path, mode: int = PRIVATE) -> None:
    places = np.column_stack([roads.positions.real, roads.positions.imag])
    places = np.rint(places * CENTIMETRES).astype(np.int64)
    arrays = {
        "lengths": np.diff(np.flatnonzero(roads.first), append=len(roads)),
        "starts": places[roads.first],
        "steps": (np.diff(places, axis=0, prepend=0) * ~roads.first[:, None]).astype(np.int16),
        "turns": roads.turns,
    }
    FORMAT.write(path, {}, arrays, mode)


def _build(_: dict[str, Any], arrays: dict[str, Array]) -> Roads:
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
    return Roads(places.view(complex)[:, 0], turns, first)


class RoadsFile(StateFile[Roads]):
    """As a car keeps it. A damaged one is set aside; any other kind of file is left alone."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.resolve(), _read_own, write, last_good_copy=False)

    def save(self, value: Roads) -> None:
        """Add these passes to those on disk, which another run may have extended meanwhile."""
        self.update(lambda stored: merged(stored or Roads(), value))


def _read_own(path: Path) -> Roads:
    try:
        return read(path)
    except DamagedFileError:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if head.startswith(b"PK") and f'"{FORMAT.name}"'.encode() in head:
            raise
        raise UserError(f"{path} is not a {FORMAT.name}: set `roads` to another file") from None
