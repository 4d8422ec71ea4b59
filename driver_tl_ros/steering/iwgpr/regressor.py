"""IWGPR on any arrays, in scikit-learn's manner."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from inspect import currentframe, signature
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.iwgpr import iwms, paper

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
FLATTENINGS = (0.0, 0.25, 0.5, 1.0)
NOISES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
MAX_RANK = 4096  # a fit takes rank³ steps for each candidate
MAX_VALUE = 1e150  # its square is still a float
BLOCK = 8192  # rows predicted at a time, to bound the memory


class IWGPR:
    """Importance-weighted Gaussian process regression, for a target whose inputs have shifted.

    uLSIF estimates the target's density over the source's, ω. Source row i then has the noise
    variance σn² / ωᵢ^v. Importance-weighted cross-validation chooses the Gaussian kernel's width
    from `widths`, v from `flattenings` and σn from `noises`, for each output. Widths and noises
    are in standard deviations of the labelled data. The process is exact up to `rank` labelled
    rows, and beyond that is represented at `rank` of them.

    After `fit`: `weights_` (n,) is ω with mean 1, `effective_size_` is how many equal rows those
    are worth, and `overlap_` is False if the target lies so far off that all weights are left 1.
    """

    def __init__(
        self,
        widths: Sequence[float] = WIDTHS,
        flattenings: Sequence[float] = FLATTENINGS,
        noises: Sequence[float] = NOISES,
        rank: int = 128,
    ) -> None:
        self.widths, self.flattenings, self.noises, self.rank = widths, flattenings, noises, rank

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_target: ArrayLike | None = None,
        y_target: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        groups_target: ArrayLike | None = None,
    ) -> IWGPR:
        """`X` (n, features) and `y` (n,) or (n, outputs) are the source.

        `X_target` (m, features) shapes the weights, and with `y_target` is also fitted. Rows with
        equal `groups` (n,) or `groups_target` (m,) stay in one fold: give them for time series.
        """
        grid = self._grid()
        if y is None:
            raise ValueError("IWGPR requires y to be passed, but the target y is None")
        x = _features("X", X)
        labels = _labels("y", y, len(x), "X")
        group, sources = _groups("groups", groups, len(x)), len(x)
        if X_target is not None:
            _refuse_untransformed_target()
            _match_columns("X_target", X_target, _columns(X))
            _match_columns("y_target", y_target, _columns(y))
            target = _features("X_target", X_target, x.shape[1])
            own = _groups("groups_target", groups_target, len(target))
            x, group = np.vstack([x, target]), np.concatenate([group, sources + own])
            if y_target is not None:
                more = _labels("y_target", y_target, len(target), "X_target")
                if more.shape[1:] != labels.shape[1:]:
                    raise ValueError(f"y_target has shape {more.shape}, unlike y's {labels.shape}")
                labels = np.concatenate([labels, more])
        elif y_target is not None or groups_target is not None:
            raise ValueError("y_target and groups_target need X_target")
        if len(np.unique(group[: len(labels)])) < 2:
            raise ValueError("cross-validation takes at least two groups, not 1 sample or 1 group")

        # paper.regress takes a spread below 1e-9 for none, which suits only its own units.
        self._x_unit, self._y_unit = _units(x[: len(labels)]), _units(labels)
        outputs = (labels / self._y_unit).reshape(len(labels), -1)
        self._regression = paper.regress(x / self._x_unit, outputs, group, sources, grid, self.rank)
        self.weights_, self.effective_size_, self.overlap_ = self._regression.importance
        if not self.overlap_:
            message = "X_target lies outside X, so all weights are 1. Are both in the same units?"
            warnings.warn(message, stacklevel=2)
        self.n_features_in_, self._columns = x.shape[1], _columns(X)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, shaped as `y` was. The standard deviation is a new observation's, with σn."""
        if not hasattr(self, "_regression"):
            # scikit-learn's tools catch its own subclass of ValueError.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", ValueError)
            raise error("this IWGPR is not fitted yet: call fit first")
        _match_columns("X", X, self._columns)
        x = _features("X", X, self.n_features_in_) / self._x_unit
        blocks = [self._regression.predict(x[n : n + BLOCK]) for n in range(0, len(x), BLOCK)]
        mean, std = np.concatenate(blocks, axis=1).reshape(2, len(x), *self._y_unit.shape)
        return (mean * self._y_unit, std * self._y_unit) if return_std else mean * self._y_unit

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R², averaged over the outputs: 1 is perfect, and 0 is as good as the mean of `y`."""
        mean = self.predict(X)
        truth = _labels("y", y, len(mean), "X").reshape(mean.shape)
        return float(np.mean(1 - ((mean - truth) ** 2).mean(axis=0) / truth.var(axis=0)))

    @property
    def feature_names_in_(self) -> Array:
        if self._columns is None:
            raise AttributeError("this IWGPR was not fitted on a DataFrame")
        return np.array(self._columns, dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(IWGPR).parameters}

    def set_params(self, **params: Any) -> IWGPR:
        if unknown := params.keys() - self.get_params():
            raise ValueError(f"IWGPR has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        return f"IWGPR({', '.join(f'{name}={x!r}' for name, x in self.get_params().items())})"

    # Only scikit-learn calls the next two, so it is no dependency.
    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner="IWGPR")
        for name in ("X_target", "y_target", "groups", "groups_target"):
            request.fit.add_request(param=name, alias=True)
        return request

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(True, multi_output=True), None, None, RegressorTags())

    def _grid(self) -> iwms.Grid:
        widths, flattenings, noises = (
            _numbers(name, getattr(self, name)).ravel()
            for name in ("widths", "flattenings", "noises")
        )
        if min(widths.min(), noises.min()) <= 0:
            raise ValueError("widths and noises must be above 0")
        if flattenings.min() < 0 or flattenings.max() > 1:
            raise ValueError("flattenings must lie from 0 to 1")
        if not (isinstance(self.rank, Integral) and 1 <= self.rank <= MAX_RANK):
            raise ValueError(f"rank must be a whole number from 1 to {MAX_RANK}, not {self.rank!r}")
        return iwms.Grid(widths.tolist(), flattenings.tolist(), noises.tolist())


def _refuse_untransformed_target() -> None:
    """A Pipeline transforms `X`, but passes `X_target` on as it is, unless it is told otherwise.

    The arrays cannot show that, so this looks at which of scikit-learn's objects called `fit`.
    """
    frame: Any = currentframe()
    frame = frame.f_back.f_back
    while frame and frame.f_globals.get("__name__", "").startswith(("sklearn.", "joblib.")):
        caller = frame.f_locals.get("self")
        transforms = [step for _, step in getattr(caller, "steps", ())[:-1]]
        told = "X_target" in (getattr(caller, "transform_input", None) or ())
        if not told and any(step not in (None, "passthrough") for step in transforms):
            raise ValueError(
                "this Pipeline transforms X but not X_target. Leave out a scaler, since IWGPR "
                "standardises its inputs, or use Pipeline(..., transform_input=['X_target']) "
                "with sklearn.set_config(enable_metadata_routing=True)"
            )
        frame = frame.f_back


def _columns(values: Any) -> list[Any] | None:
    return list(values.columns) if hasattr(values, "columns") else None


def _match_columns(name: str, values: ArrayLike | None, expected: list[Any] | None) -> None:
    given = _columns(values)
    if given is not None and expected is not None and given != expected:
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            f"{name} has the columns {given}, and the source has {expected}, in that order"
        )


def _numbers(name: str, values: ArrayLike) -> Array:
    """Messages use scikit-learn's words, which its checks look for."""
    if issparse(values):
        raise TypeError(f"{name} is sparse: use toarray()")
    try:
        array = np.asarray(values)
        if np.iscomplexobj(array):
            raise ValueError("Complex data not supported")
        array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be an array of real numbers: {error}") from None
    if not array.size:
        unit = "feature(s)" if len(array) else "sample(s)"
        raise ValueError(
            f"{name} is empty: it has 0 {unit} (shape={array.shape}) "
            "while a minimum of 1 is required."
        )
    if len(bad := np.argwhere(~(np.abs(np.atleast_1d(array)) < MAX_VALUE))):
        raise ValueError(f"{name} holds NaN, infinity or a vast value, first in row {bad[0, 0]}")
    return array


def _features(name: str, values: ArrayLike, columns: int | None = None) -> Array:
    array = _numbers(name, values)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have shape (rows, features), not {array.shape}. "
            "Reshape your data: for a single feature, use reshape(-1, 1)"
        )
    if columns not in (None, array.shape[1]):
        raise ValueError(
            f"{name} has {array.shape[1]} features, "
            f"but IWGPR is expecting {columns} features as input"
        )
    return array


def _labels(name: str, values: ArrayLike, rows: int, features: str) -> Array:
    array = _numbers(name, values)
    if array.ndim not in (1, 2) or len(array) != rows:
        raise ValueError(
            f"{features} has {rows} rows, so {name} must have shape ({rows},) or "
            f"({rows}, outputs), not {array.shape}"
        )
    return array


def _groups(name: str, values: ArrayLike | None, rows: int) -> Array:
    """Numbered from 0."""
    if values is None:
        return np.arange(rows)
    if np.shape(values) != (rows,):
        raise ValueError(f"{name} must have shape ({rows},), not {np.shape(values)}")
    return np.unique(values, return_inverse=True)[1]


def _units(values: Array) -> Array:
    """Each column's range, or 1 where it is constant."""
    spread = np.ptp(values, axis=0)
    return np.where(spread > 0, spread, 1.0)
