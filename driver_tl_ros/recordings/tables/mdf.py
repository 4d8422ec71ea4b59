"""ASAM MDF files: named channels, each with its own times, or the frames of a CAN bus."""

from __future__ import annotations

import gc
import logging
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.errors import MissingPackageError, UserError
from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.recordings.tables.columns import ROWS, ColumnFile, Readings, column

FRAMES = "CAN_DataFrame"  # the channel of a bus log


@contextmanager
def opened_mdf(path: Path) -> Iterator[Any]:
    try:
        asammdf = import_module("asammdf")
    except ImportError:
        raise MissingPackageError(f"{path} is an MDF file: pip install asammdf") from None
    logging.getLogger("asammdf").setLevel(logging.CRITICAL)
    try:
        with path.open("rb") as file, asammdf.MDF(file, process_bus_logging=False) as mdf:
            yield mdf
    except UserError:
        raise
    except Exception as error:  # the library meets a damaged file with errors of every kind
        # Its half-built object fails again as it is deleted, which would print a traceback.
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
        traceback.clear_frames(error.__traceback__)
        gc.collect()
        sys.unraisablehook = hook
        raise UserError(f"{path} is a damaged MDF file: {str(error)[:200]}") from None


class MdfChannels(ColumnFile):
    """A name that several groups use gets the group's number, as `Speed#2`, after the first."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._places: dict[str, tuple[int, int]] = {}  # the group, and the index in it
        with opened_mdf(path) as mdf:
            self.has_frames = any(name.startswith(FRAMES) for name in mdf.channels_db)
            for number, group in enumerate(mdf.groups):
                for index, channel in enumerate(group.channels):
                    bus_event = (
                        channel.name.startswith(("CAN_", "LIN_")) and "Frame" in channel.name
                    )
                    master = index == mdf.masters_db.get(number)
                    if group.channel_group.cycles_nr and not (master or bus_event):
                        name = channel.name + f"#{number}" * (channel.name in self._places)
                        self._places[name] = number, index
                        unit = mdf.get_channel_unit(group=number, index=index)
                        self.columns.append(column(name, unit))

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        with opened_mdf(self.path) as mdf:
            streams = [_chunks(mdf, *self._places[name]) for name in names]
            yield from side_by_side(streams)


def records(mdf: Any, group: int) -> Iterator[dict[str, int]]:
    """The arguments with which asammdf reads a group, one part after another."""
    for first in range(0, mdf.groups[group].channel_group.cycles_nr, 5 * ROWS):
        yield {"record_offset": first, "record_count": 5 * ROWS}


def side_by_side(streams: list[Iterator[Readings]]) -> Iterator[list[Readings]]:
    """Streams that are cut at different times, cut again at the same ones."""
    held = [Readings(np.empty(0), np.empty(0))] * len(streams)
    while True:
        held = [
            part if len(part.times) else next((each for each in stream if len(each.times)), part)
            for part, stream in zip(held, streams, strict=True)
        ]
        if not (ends := [part.times[-1] for part in held if len(part.times)]):
            return
        end = min(ends)
        cuts = [np.flatnonzero(part.times <= end).max(initial=-1) + 1 for part in held]
        yield [Readings(t[:cut], v[:cut]) for (t, v), cut in zip(held, cuts, strict=True)]
        held = [Readings(t[cut:], v[cut:]) for (t, v), cut in zip(held, cuts, strict=True)]


def _chunks(mdf: Any, group: int, index: int) -> Iterator[Readings]:
    start = mdf.header.start_time.timestamp()
    for part in records(mdf, group):
        # A switch's states may have names, but its numbers are what the settings refer to.
        signal = mdf.get(group=group, index=index, raw=True, **part)
        values = signal.physical(ignore_value2text_conversions=True).samples
        numeric = values.dtype.kind in "fiub" and values.ndim == 1
        values = values.astype(float) if numeric else np.full(len(values), np.nan)
        timed = np.isfinite(signal.timestamps)
        yield Readings(start + signal.timestamps[timed], values[timed])
