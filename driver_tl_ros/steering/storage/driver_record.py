"""What a driver's profile holds: samples, which serve any source model, and the fit to one."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.learning.archive import Format
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.buffer import Buffer
from driver_tl_ros.steering.iwgpr import gp
from driver_tl_ros.steering.iwgpr.recursive import DriverStatistics, RecursiveIWGPR, no_statistics
from driver_tl_ros.steering.iwgpr.transfer import WeightedSource
from driver_tl_ros.steering.storage import stored_rows
from driver_tl_ros.steering.storage.stored_rows import checked

FORMAT = Format("driver profile", 2)


class StoredFit(NamedTuple):
    source: str  # the fingerprint of the source model that it belongs to
    coefficients: Array  # of the weighted source
    source_gram: Array
    fitted_keys: Array  # of the rows that weighted it
    statistics: DriverStatistics

    @staticmethod
    def of(method: RecursiveIWGPR, fitted_keys: Array) -> StoredFit:
        model, source = method.model, _fingerprint(method.source)
        return StoredFit(source, model.coefficients, model.gram, fitted_keys, method.statistics)

    def restored(self, source: WeightedSource) -> RecursiveIWGPR | None:
        """None if it belongs to another source model."""
        if self.source != _fingerprint(source):
            return None
        model = WeightedSource(source.basis, self.coefficients, self.source_gram)
        return RecursiveIWGPR.of(
            source, model if len(self.fitted_keys) else source, self.statistics
        )


@dataclass(frozen=True)
class DriverRecord(Buffer):
    fit: StoredFit | None = None

    def extended(self, buffer: Buffer, fit: StoredFit | None) -> DriverRecord:
        """With the samples of both, and the newer fit if there is one."""
        both = self.merged(buffer)
        return DriverRecord(both.rows, both.manoeuvres, fit or self.fit)


def read(path: Path) -> DriverRecord:
    return FORMAT.read(path, _build)


def write(record: DriverRecord, path: Path, mode: int) -> None:
    header = dict(stored_rows.DESCRIPTION)
    arrays = {**stored_rows.to_arrays(record.rows), "manoeuvres": record.manoeuvres}
    if fit := record.fit:
        header["fit"] = {"source": fit.source}
        parts = {**fit._asdict(), **fit.statistics._asdict()}
        names = (*StoredFit._fields[1:-1], *DriverStatistics._fields)
        arrays |= {f"fit/{name}": np.asarray(parts[name]) for name in names}
    FORMAT.write(path, header, arrays, mode)


def _build(header: dict[str, Any], arrays: dict[str, Array]) -> DriverRecord:
    rows, manoeuvres = stored_rows.from_arrays(header, arrays), arrays["manoeuvres"]
    fit = _fit(header["fit"], arrays) if "fit" in header else None
    return DriverRecord(rows, manoeuvres.astype(np.int64).ravel(), fit)


def _fit(header: dict[str, Any], arrays: dict[str, Array]) -> StoredFit:
    blank = no_statistics(len(arrays["fit/gram"]))
    statistics = DriverStatistics._make(
        checked(arrays[f"fit/{name}"], np.shape(like)) for name, like in blank._asdict().items()
    )
    statistics = statistics._replace(rows=float(statistics.rows))
    source_gram = checked(arrays["fit/source_gram"], blank.gram.shape)
    for gram in (statistics.gram, source_gram):
        gp.solve(gp.Sums(gram, gram[:, :1]), 1e-3)  # raises unless it is a Gram matrix
    return StoredFit(
        str(header["source"]),
        checked(arrays["fit/coefficients"], blank.moment.shape),
        source_gram,
        arrays["fit/fitted_keys"].astype(np.int64).ravel(),
        statistics,
    )


def _fingerprint(source: WeightedSource) -> str:
    return hashlib.sha256(
        source.basis.centres.tobytes() + source.coefficients.tobytes()
    ).hexdigest()
