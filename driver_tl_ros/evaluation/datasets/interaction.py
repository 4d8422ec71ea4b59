"""INTERACTION's and NGSIM's sites, with their training and test recordings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.tracks.sites import Site
from driver_tl_ros.offline.tracks.track_files import read_tracks
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.trajectory.tracking.observer import Labelled, labelled_views
from driver_tl_ros.trajectory.tracking.windows import PAST, Windows

# INTERACTION's folders, and the recordings that its makers set aside for validation.
INTERACTION = {
    "MA": ("DR_USA_Intersection_MA", (4, 9)),
    "FT": ("DR_USA_Roundabout_FT", (3, 4, 10)),
    "MT": ("DR_DEU_Merging_MT", (2, 8, 9, 14)),
    "EP": ("DR_USA_Roundabout_EP", (0, 4)),
    "SR": ("DR_USA_Roundabout_SR", (1, 6)),
}
NGSIM = {"US101": "us101", "Lankershim": "lankershim"}  # each with train/ and test/
SEQUENCE = tuple(INTERACTION)
NOISE = 0.1  # m per axis
TEST_STRIDE = 5


@dataclass
class Benchmark:
    """One site. Its windows are read when first needed."""

    name: str
    train_files: list[Path]
    test_files: list[Path]
    parameters: Parameters
    fleet: Fleet

    @cached_property
    def train(self) -> Labelled:
        site = Site.of(self.name, self.train_files, self.fleet)
        seen, problems = site.read(self.parameters, self.fleet)
        if problems:  # leaving a recording out would change the figures
            raise UserError("; ".join(problems))
        return seen

    @cached_property
    def test(self) -> Windows:
        return Windows.join([_test_windows(path, 0.0) for path in self.test_files])

    @cached_property
    def noisy_test(self) -> Windows:
        return Windows.join([_test_windows(path, NOISE) for path in self.test_files])


def find_benchmarks(
    data: Sequence[Path], parameters: Parameters, fleet: Fleet, needed: Sequence[str] = SEQUENCE
) -> dict[str, Benchmark]:
    """Every known site in or below the folders `data`."""
    found = {}
    for name, (folder, tested) in INTERACTION.items():
        files = _files(data, folder, "vehicle_tracks_[0-9][0-9][0-9].csv")
        test = [path for path in files if int(path.stem[-3:]) in tested]
        found[name] = [path for path in files if path not in test], test
    for name, folder in NGSIM.items():
        found[name] = _files(data, folder, "train/*.csv"), _files(data, folder, "test/*.csv")
    missing = [INTERACTION[name][0] for name in needed if not all(found[name])]
    if missing:
        raise UserError(
            f"no training and test recordings of {', '.join(missing)}: name the folder that holds "
            "INTERACTION's recorded_trackfiles"
        )
    return {
        name: Benchmark(name, *files, parameters, fleet)
        for name, files in found.items()
        if all(files)
    }


def _files(data: Sequence[Path], folder: str, pattern: str) -> list[Path]:
    for root in data:
        for place in [root] if root.name == folder else sorted(root.rglob(folder)):
            if files := sorted(place.glob(pattern)):
                return files
    return []


def _test_windows(path: Path, noise: float) -> Windows:
    """Windows with a full 2 s of past. Noise is on what is observed; the future is the true one."""
    table = read_tracks(path)
    views = list(labelled_views(table.frames(), TEST_STRIDE))
    if noise:
        truth = {view.tick: view for view in views}
        observed = table.with_noise(noise, np.random.default_rng(0))
        views = []
        for view in labelled_views(observed.frames(), TEST_STRIDE):
            true = truth.get(view.tick)
            if true is not None:
                # Noise does not renumber the tracks, but a parked car may pass for a moving one.
                _, rows, same = np.intersect1d(view.numbers, true.numbers, return_indices=True)
                view, true = view.select(rows), true.select(same)
                future = view.to_own(true.to_world(true.windows.future))
                views.append(view._replace(windows=replace(view.windows, future=future)))
    windows = Labelled.of(views).windows
    return windows[windows.age == PAST]
