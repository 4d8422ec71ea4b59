"""The default topic of each kind of sample, and bags of standard messages on those topics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.encoding import BODY_FRAME as BODY_FRAME
from driver_tl_ros.recordings.bags.encoding import STORE, encode, nanoseconds
from driver_tl_ros.samples import (
    Automation,
    Indicator,
    LaneOffset,
    Navigation,
    Objects,
    RoadLine,
    Sample,
    Steering,
)
from driver_tl_ros.signals.messages.catalog import DEFAULTS

AnyInputs = TypeVar("AnyInputs", bound=Inputs)

ROLE_OF: dict[type, str] = {
    Steering: "steering",
    Navigation: "navigation",
    Objects: "objects",
    Automation: "automation",
    LaneOffset: "lane_offset",
    Indicator: "indicator",
    RoadLine: "road",
}
TOPICS: dict[type, tuple[str, str]] = {kind: DEFAULTS[role] for kind, role in ROLE_OF.items()}


def standard_inputs(inputs: AnyInputs) -> AnyInputs:
    """The settings under which what `encode` gives is read back unchanged."""
    neutral = Inputs()
    groups: dict[str, Any] = {
        role: replace(getattr(neutral, role), topic=topic) for role, (topic, _) in DEFAULTS.items()
    }
    groups["steering"] = replace(groups["steering"], ratio=inputs.steering.ratio)
    groups["navigation"] = replace(groups["navigation"], yaw_rate="rad")
    return replace(inputs, **groups, speed=neutral.speed, yaw_rate=neutral.yaw_rate)


def write_bag(
    path: Path,
    samples: Iterable[Sample | tuple[float, Sample]],
    storage: str = "mcap",
    custom_data: Mapping[str, str] | None = None,
) -> None:
    """Write a new rosbag2 folder, `mcap` (compressed) or `sqlite3`.

    A sample is received at its own time, unless it comes as (receive time, sample).
    """
    try:
        writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    except WriterError:
        raise UserError(f"{path} exists already; name a new folder for the bag") from None
    if storage == "mcap":
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    for key, value in (custom_data or {}).items():
        writer.set_custom_data(key, value)
    connections = {}
    with writer:
        entry: Any
        for entry in samples:
            received, sample = (entry.time, entry) if type(entry) in TOPICS else entry
            kind = type(sample)
            if kind not in connections:
                connections[kind] = writer.add_connection(*TOPICS[kind], typestore=STORE)
            writer.write(connections[kind], nanoseconds(received), encode(sample))
