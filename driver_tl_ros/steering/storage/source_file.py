"""A source model as a file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.features import STEPS, UNITS
from driver_tl_ros.steering.data.rows import DESCRIPTION, Rows
from driver_tl_ros.steering.iwgpr import gp, inputs, transfer
from driver_tl_ros.steering.iwgpr.source import MIN_ROWS, SourceModel

FORMAT = Format("source model", 1)
BUILT_IN = Path(__file__).parents[2] / "data" / "source.npz"


def save(source: SourceModel, path: Path) -> None:
    process = source.model.process
    header = {
        **DESCRIPTION,
        "origin": {"drivers": source.drivers, "simulated": source.simulated},
        "objects": source.model.objects,
        "noise": process.noise,
    }
    arrays = {
        **source.rows.to_arrays(),
        "driver": source.driver,
        "centres": process.basis.centres,
        "coefficients": process.coefficients,
        "root": process.root,
        "styles": source.styles.astype(np.float32),
    }
    FORMAT.write(path, header, arrays)


def load(path: str | Path = "") -> SourceModel:
    """The built-in model if `path` is empty."""
    return FORMAT.read(Path(path or BUILT_IN).expanduser(), _build)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> SourceModel:
    rows, drivers = Rows.from_arrays(arrays), tuple(map(str, header["origin"]["drivers"]))
    driver = arrays["driver"].astype(np.int64).reshape(len(rows))
    if list(header["features"]) != list(UNITS) or len(arrays["centres"]) > transfer.RANK:
        raise ValueError("its features are not those of its version")
    if len(rows) < MIN_ROWS or driver.min() < 0 or driver.max() >= len(drivers):
        raise ValueError("its samples do not match its drivers")
    basis = gp.Basis(arrays["centres"].astype(float), 1.0, inputs.MIRRORED)
    size = basis(inputs.kernel_inputs(rows.x[:1], True)).shape[1]
    process = gp.GaussianProcess(
        basis,
        arrays["coefficients"].astype(float).reshape(size, STEPS),
        arrays["root"].astype(float).reshape(size, size),
        float(header["noise"]),
    )
    if (
        not 1e-6 < process.noise < 1e6
        or np.abs([*process.coefficients.T, *process.root]).max() > 1e6
    ):
        raise ValueError("the GP's coefficients or noise are out of range")
    return SourceModel(
        rows,
        driver,
        drivers,
        transfer.Model(process, bool(header["objects"])),
        arrays["styles"].astype(float).reshape(len(drivers), size, STEPS),
        bool(header["origin"]["simulated"]),
    )
