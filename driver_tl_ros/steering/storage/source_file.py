"""A source model as a file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.horizons import STEPS
from driver_tl_ros.steering.iwgpr import gp, inputs, transfer
from driver_tl_ros.steering.iwgpr.source import MIN_ROWS, SourceModel, fitted
from driver_tl_ros.steering.storage import stored_rows
from driver_tl_ros.steering.storage.stored_rows import checked

FORMAT = Format("source model", 2)
BUILT_IN = Path(__file__).parents[2] / "data" / "source.npz"


def save(source: SourceModel, path: Path) -> None:
    origin = {"drivers": source.drivers, "simulated": source.simulated}
    arrays = {
        **stored_rows.to_arrays(source.rows),
        "driver": source.driver,
        "centres": source.model.basis.centres,
        "coefficients": source.model.coefficients,
        "gram": source.model.gram,
        "styles": source.styles.astype(np.float32),
    }
    FORMAT.write(path, {**stored_rows.DESCRIPTION, "origin": origin}, arrays)


def load(path: str | Path = "") -> SourceModel:
    """The built-in model if `path` is empty."""
    return FORMAT.read(Path(path or BUILT_IN).expanduser(), _build)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> SourceModel:
    rows, origin = stored_rows.from_arrays(header, arrays), header["origin"]
    names, simulated = tuple(map(str, origin["drivers"])), bool(origin["simulated"])
    driver = arrays["driver"].astype(np.int64).reshape(len(rows))
    if len(rows) < MIN_ROWS or driver.min() < 0 or driver.max() >= len(names):
        raise ValueError("its samples do not match its drivers")
    if header["version"] == 1:  # its fit was to other inputs, so its rows are fitted again
        parts = [rows[driver == number] for number in range(len(names))]
        return fitted(names, parts, parts, simulated)
    if len(arrays["centres"]) > transfer.RANK:
        raise ValueError("it has too many centres")
    basis = transfer.basis_at(arrays["centres"].astype(float))
    size = basis(inputs.design(rows.x[:1])[0]).shape[1]
    gram = checked(arrays["gram"], (size, size))
    gp.solve(gp.Sums(gram, gram[:, :1]), 1e-3)  # raises unless it is a Gram matrix
    model = transfer.WeightedSource(basis, checked(arrays["coefficients"], (size, STEPS)), gram)
    styles = checked(arrays["styles"], (len(names), size, STEPS))
    return SourceModel(rows, driver, names, model, styles, simulated)
