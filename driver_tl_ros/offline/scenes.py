"""A recording as world-frame scenes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Scene
from driver_tl_ros.signals.alignment.scenes import SceneBuilder


def bag_scenes(path: Path, parameters: Parameters) -> Iterator[Scene]:
    builder = SceneBuilder()
    for _, sample in Recording(path, parameters, ("navigation", "objects")).samples():
        yield from builder.add(sample)
