"""ASAM MDF files: named channels, each with its own times, or the frames of a CAN bus."""

from __future__ import annotations

import gc
import logging
import shutil
import stat
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import TableInput
from driver_tl_ros.recordings.columns import (
    ROWS,
    ColumnFile,
    Count,
    Readings,
    column,
    optional_package,
    values_of,
)
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.messages.can import INVALID

FRAMES = "CAN_DataFrame"  # the channel of a bus log
SYNC_TIME = 1  # a master channel's `sync_type`; the others are angle, distance and index


@contextmanager
def opened_mdf(path: Path) -> Iterator[Any]:
    """By its path: asammdf then finalises a copy of a file that the logger has left unfinalised."""
    asammdf = optional_package("asammdf", "asammdf>=8", path)
    logging.getLogger("asammdf").setLevel(logging.CRITICAL)
    try:
        with tempfile.TemporaryDirectory() as folder:
            source = path
            with path.open("rb") as file:
                # Its copy keeps the file's permissions, and must be writable.
                if file.read(7) == b"UnFinMF" and not path.stat().st_mode & stat.S_IWUSR:
                    source = shutil.copyfile(path, Path(folder, path.name))
            with asammdf.MDF(source, process_bus_logging=False, temporary_folder=folder) as mdf:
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
        untimed = ""
        with opened_mdf(path) as mdf:
            self.has_frames = any(name.startswith(FRAMES) for name in mdf.channels_db)
            for number, group in enumerate(mdf.groups):
                index = mdf.masters_db.get(number)
                master = None if index is None else group.channels[index]
                if master and getattr(master, "sync_type", SYNC_TIME) == SYNC_TIME:
                    self._add_channels(mdf, number, master)
                else:
                    untimed = master.name if master else "the number of the record"
        if untimed and not (self.columns or self.has_frames):
            raise UserError(
                f"{path} is sampled over {untimed}, which is no time: export it by time"
            )

    def blocks(self, names: Sequence[str], settings: TableInput) -> Iterator[list[Readings]]:
        with opened_mdf(self.path) as mdf:
            yield from _side_by_side([self._readings(mdf, name) for name in names])

    def _add_channels(self, mdf: Any, number: int, master: Any) -> None:
        group = mdf.groups[number]
        for index, channel in enumerate(group.channels):
            bus_event = channel.name.startswith(("CAN_", "LIN_")) and "Frame" in channel.name
            if group.channel_group.cycles_nr and not (channel is master or bus_event):
                name = channel.name + f"#{number}" * (channel.name in self._places)
                self._places[name] = number, index
                unit = mdf.get_channel_unit(group=number, index=index)
                self.columns.append(column(channel.name, unit)._replace(name=name))

    def _readings(self, mdf: Any, name: str) -> Iterator[Readings]:
        group, index = self._places[name]
        start, kept = mdf.header.start_time.timestamp(), 0
        for part in records(mdf, group):
            signal = mdf.get(group=group, index=index, raw=True, **part)
            values = _physical(signal)
            valid = np.isfinite(signal.timestamps + values)
            kept += int(valid.sum())
            yield Readings(start + signal.timestamps[valid], values[valid])
        recorded = mdf.groups[group].channel_group.cycles_nr
        self._counts[values_of(name)] = count = Count(values_of(name), recorded)
        count.drop(recorded - kept, "the file marks them as invalid")


def records(mdf: Any, group: int) -> Iterator[dict[str, int]]:
    """The arguments with which asammdf reads a group, one part after another."""
    for first in range(0, mdf.groups[group].channel_group.cycles_nr, 5 * ROWS):
        yield {"record_offset": first, "record_count": 5 * ROWS}


def _side_by_side(streams: list[Iterator[Readings]]) -> Iterator[list[Readings]]:
    """Each channel's parts end at times of its own. These blocks end at the same time in all."""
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


def _physical(signal: Any) -> Array:
    """NaN for a code with a name, such as 8191 "invalid".

    A switch has no unit. Its states have names too, and their numbers are what settings refer to.
    """
    raw, conversion = signal.samples, signal.conversion
    if raw.dtype.kind not in "fiub" or raw.ndim != 1:
        return np.full(len(raw), np.nan)
    if not getattr(conversion, "referenced_blocks", None):  # no value has a name
        return np.asarray(conversion.convert(raw) if conversion else raw, float)

    def value(code: float, meaning: Any) -> float:
        if not isinstance(meaning, bytes):
            return float(meaning)
        invalid = INVALID.search(meaning.decode("latin-1")) or (meaning and signal.unit and code)
        return np.nan if invalid else code

    codes, places = np.unique(raw, return_inverse=True)
    values = list(map(value, codes, conversion.convert(codes, as_object=True)))
    return np.array(values, float)[places]
