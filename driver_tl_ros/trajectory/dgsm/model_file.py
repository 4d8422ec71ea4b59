"""All that has been learnt, weights and scenario memory, and its stored form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.learning.storage import Format, StateFile
from driver_tl_ros.parameters.trajectory import Trajectory
from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.dgsm.memory import DENSITY_SHAPES, Scenario
from driver_tl_ros.trajectory.model.calibration import window_errors
from driver_tl_ros.trajectory.model.network import layer_shapes
from driver_tl_ros.trajectory.scenarios.road_types import RoadType
from driver_tl_ros.trajectory.scenarios.sites import BINS
from driver_tl_ros.trajectory.tracking.windows import PAST, Windows

FORMAT = Format("trajectory model", 2)
BUILT_IN = Path(__file__).parents[2] / "data" / "traffic.npz"
LATER = ", then the traffic it was shown"
LARGEST = 1e6  # no weight, count or distance comes near this, and its square is still finite


@dataclass(frozen=True)
class StoredModel:
    """The network's weights, with the scenario memory that protects them."""

    weights: Mapping[str, Array]
    scenarios: tuple[Scenario, ...] = ()  # the longest unseen first
    origin: str = ""  # what the weights were trained on, in words
    # A sample of what the starting weights were trained on. Without it, the first street that the
    # car learns would cost them their roundabouts and motorways.
    background: Windows = field(default_factory=Windows.blank)

    def after_learning(
        self, weights: Mapping[str, Array], scenarios: Sequence[Scenario]
    ) -> StoredModel:
        """With the repository as learning left it, ending in the latest scenario."""
        *past, latest = scenarios
        latest = replace(latest, attained=window_errors(weights, latest.held_out))
        return StoredModel(weights, (*past, latest), self.origin.removesuffix(LATER) + LATER)


def starting_model(parameters: Trajectory) -> StoredModel:
    return read(Path(parameters.model).expanduser() if parameters.model else BUILT_IN)


def state_file(path: Path) -> StateFile[StoredModel]:
    return StateFile(path, read, write)


def write(model: StoredModel, path: Path, mode: int = 0o644) -> None:
    groups = {"weights": model.weights, "background": model.background.arrays()}
    for each in model.scenarios:
        groups[f"{each.number}/memory"] = each.memory.arrays()
        groups[f"{each.number}/held_out"] = each.held_out.arrays()
        groups[f"{each.number}/density"] = each.density
        groups[f"{each.number}"] = {"signature": each.signature, "attained": each.attained}
    header = {"origin": model.origin, "scenarios": [s.number for s in model.scenarios]}
    arrays = {f"{group}/{name}": a for group, part in groups.items() for name, a in part.items()}
    roads = {each.number: each.road_type.value for each in model.scenarios if each.road_type}
    FORMAT.write(path, {**header, "road_types": roads}, arrays, mode)


def read(path: Path) -> StoredModel:
    return FORMAT.read(path, _build)


def _migrate_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Version 1 knew only positions. The new inputs get zero weights, so it predicts as it did."""
    shape = layer_shapes()["perception"]
    arrays["weights/perception"] = np.zeros(shape, np.float32)
    arrays["weights/perception_bias"] = np.zeros(shape[0], np.float32)
    for group in [name.removesuffix("/past") for name in arrays if name.endswith("/past")]:
        blank = Windows.blank(len(arrays[f"{group}/past"]))
        for name in ("reported", "trust", "ego", "road", "unmoved"):
            arrays[f"{group}/{name}"] = getattr(blank, name)
    header["road_types"] = {}


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> StoredModel:
    if header["version"] == 1:
        _migrate_1(header, arrays)

    def take(name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        array = arrays[name]
        if array.shape != shape or array.dtype != dtype or (np.abs(array) > LARGEST).any():
            raise ValueError(f"{name} has the wrong shape, type or size")
        return array

    def layers(group: str, shapes: Mapping[str, tuple[int, int]]) -> dict[str, Array]:
        weights = {}
        for name, shape in shapes.items():
            weights[name] = take(f"{group}/{name}", shape, np.float32)
            weights[f"{name}_bias"] = take(f"{group}/{name}_bias", shape[:1], np.float32)
        return weights

    def windows(group: str) -> Windows:
        count = len(arrays[f"{group}/past"])
        like = Windows.blank().arrays().items()
        found = Windows(*(take(f"{group}/{n}", (count, *a.shape[1:]), a.dtype) for n, a in like))
        if ((found.age < 1) | (found.age > PAST)).any():
            raise ValueError(f"{group} holds an impossible age")
        return found

    def scenario(number: int) -> Scenario:
        memory, signature = windows(f"{number}/memory"), f"{number}/signature"
        if type(number) is not int or number < 1 or not memory or (arrays[signature] < 0).any():
            raise ValueError(f"scenario {number!r} is impossible")
        measured = f"{number}/density/hidden" in arrays
        density = layers(f"{number}/density", DENSITY_SHAPES) if measured else {}
        held_out = windows(f"{number}/held_out")
        attained = take(f"{number}/attained", (len(held_out),), np.float32)
        counts = take(signature, (BINS,), float)
        road = header["road_types"].get(str(number))
        return Scenario(
            number, memory, held_out, density, counts, attained, road and RoadType(road)
        )

    scenarios = tuple(map(scenario, dict.fromkeys(header["scenarios"])))
    return StoredModel(
        layers("weights", layer_shapes()), scenarios, str(header["origin"]), windows("background")
    )
