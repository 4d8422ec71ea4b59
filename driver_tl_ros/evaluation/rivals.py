"""The predictors that the product is compared with: ridge regression, and a user's own model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from driver_tl_ros.errors import UserError
from driver_tl_ros.samples import Array
from driver_tl_ros.steering.features import INPUTS, design
from driver_tl_ros.steering.horizons import STEPS, TICKS
from driver_tl_ros.steering.iwgpr import gp
from driver_tl_ros.steering.method import Forecast, Method
from driver_tl_ros.steering.rows import Rows
from driver_tl_ros.steering.source import SourceModel, residual_sums

ModelFactory = str | Callable[[], Any]  # the callable, or its MODULE:NAME
PROBE_ROWS = 16

# Ridge's constants, tuned on the development drivers. Each horizon has its own penalty, which is
# a share of the source's rows and a multiple of the identity, given here at these ticks ahead.
RIDGE_TICKS = (1, 5, 10, 30)
RIDGE_SOURCE_ROWS = (100.0, 400.0, 400.0, 400.0)
RIDGE_PENALTIES = (1e-4, 1e-4, 1e-4, 1e-4)
RIDGE_MEMORY = 3000.0  # rows of this drive, over which they fade
GROWTH, MAX_GROWTH = 0.04, 100  # of the rows between two solutions, as in the default method


class HoldAngle(Method):
    def predict(self, x: Array) -> Forecast:
        return Forecast(np.zeros((len(x), STEPS)))


@dataclass(frozen=True)
class OnlineRidge(Method):
    """Ridge regression with forgetting, shrunk towards the source's own coefficients.

    It has the default method's inputs, prior mean and row weights. It lacks the importance weights,
    and the mix that judges what was learnt.
    """

    source: Array  # (inputs, horizons) coefficients
    penalties: Array  # (horizons, inputs, inputs)
    coefficients: Array
    sums: gp.Sums  # of what the source leaves of this drive's labels
    rows: int = 0
    solved_rows: int = 0

    @staticmethod
    def of(source: SourceModel) -> OnlineRidge:
        fit = source.fit
        rows, ridge = (
            np.exp(np.interp(np.log(TICKS), np.log(RIDGE_TICKS), np.log(each)))[:, None, None]
            for each in (RIDGE_SOURCE_ROWS, RIDGE_PENALTIES)
        )
        penalties = rows / fit.rows * fit.sums.gram + ridge * np.eye(INPUTS)
        nothing = gp.Sums(0 * fit.sums.gram, 0 * fit.sums.moment)
        return OnlineRidge(fit.coefficients, penalties, fit.coefficients, nothing)

    def predict(self, x: Array) -> Forecast:
        return Forecast(design(x).change(self.coefficients))

    def update(self, rows: Rows) -> OnlineRidge:
        inputs, count = design(rows.x), self.rows + len(rows)
        # A label that a gap hid is taken to be what was predicted.
        labels = np.where(np.isnan(rows.y), inputs.change(self.coefficients), rows.y)
        new = residual_sums(rows.x, inputs, labels - inputs.change(self.source))
        sums = new.plus(self.sums, np.exp(-len(rows) / RIDGE_MEMORY))
        if count - self.solved_rows < min(GROWTH * count, MAX_GROWTH):
            return replace(self, sums=sums, rows=count)
        shift = np.linalg.solve(sums.gram + self.penalties, sums.moment.T[:, :, None])[:, :, 0].T
        coefficients = self.source + shift
        return replace(self, coefficients=coefficients, sums=sums, rows=count, solved_rows=count)


class UserModel(Method):
    """An object with `fit(X, y)` and `predict(X)`, and perhaps `partial_fit(X, y)`.

    It is fitted on the source's rows. Rows that lack a label at some horizon are left out.
    """

    def __init__(self, make: ModelFactory, source: Rows) -> None:
        self._make, self._source = make, _labelled(source)
        self._model: Any = None
        self._row_by_row = False

    def fresh(self) -> UserModel:
        """As it is before a drive. A model that does not go on learning is fitted only once."""
        if self._model is None or hasattr(self._model, "partial_fit"):
            self._model, model = None, new_model(self._make)
            with _as_user_error("fit"):
                model.fit(self._source.x.copy(), self._source.y.copy())
            self._model = model
            # A model that reads a batch as a sequence would find the future in its later rows.
            probe = self._source.thinned(PROBE_ROWS).x
            together, apart = self._predict(probe), self._predict_each(probe)
            self._row_by_row = not np.allclose(together, apart, rtol=1e-4, atol=1e-7)
        return self

    def predict(self, x: Array) -> Forecast:
        return Forecast(self._predict_each(x) if self._row_by_row else self._predict(x))

    def update(self, rows: Rows) -> UserModel:
        if hasattr(self._model, "partial_fit") and len(rows := _labelled(rows)):
            with _as_user_error("partial_fit"):
                self._model.partial_fit(rows.x, rows.y)
        return self

    def _predict_each(self, x: Array) -> Array:
        return np.concatenate([self._predict(row[None]) for row in x])

    def _predict(self, x: Array) -> Array:
        with _as_user_error("predict"):
            change = np.array(self._model.predict(x.copy()), float)
        if change.shape != (expected := (len(x), STEPS)):
            raise UserError(f"predict gave the shape {change.shape}, and must give {expected}")
        if not np.isfinite(change).all():
            raise UserError("predict gave NaN or infinity")
        return change


def new_model(make: ModelFactory) -> Any:
    with _as_user_error("making the model"):
        model = (resolve_name(make) if isinstance(make, str) else make)()
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise UserError(f"a model needs fit and predict, which {type(model).__name__} lacks")
    return model


def _labelled(rows: Rows) -> Rows:
    return rows[np.isfinite(rows.y).all(axis=1)]


@contextmanager
def _as_user_error(step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise UserError(f"{step} raised {error!r}") from error
