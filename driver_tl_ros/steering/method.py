"""What every way of predicting steering offers: the default, the paper's, and those of studies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.rows import Rows


class Forecast(NamedTuple):
    """Each array is (n, horizons), in changes of the reference car's angle."""

    mean: Array
    std: Array | None = None
    source: Array | None = None  # the unadapted source model's mean
    no_road: Array | None = None  # the same, had no road ahead been known
    std_on_road: Array | None = None  # if the car is sure to follow the road
    adapted: bool = False  # something of this driver has a part in `mean`

    def completed(self) -> Forecast:
        """With NaN for a standard deviation that is not given, and the mean for the other means."""
        std = self.mean * math.nan if self.std is None else self.std
        source = self.mean if self.source is None else self.source
        no_road = source if self.no_road is None else self.no_road
        on_road = std if self.std_on_road is None else self.std_on_road
        return Forecast(self.mean, std, source, no_road, on_road, self.adapted)


class RefitSummary(NamedTuple):
    error_ratio: float  # over the model then in use; NaN if it was not tested
    effective_source_samples: float
    overlaps_source: bool
    closest_driver: str


class Refit(NamedTuple):
    model: Any  # None if it did no better than the one in use
    summary: RefitSummary


class Method(ABC):
    """Learning returns the method to go on with, and by default changes nothing.

    If it returns a new object, the learner can undo what was learnt from a faulty signal.
    """

    @abstractmethod
    def predict(self, x: Array) -> Forecast: ...

    def update(self, rows: Rows) -> Method:
        """With the rows that have just been labelled: about twenty, every two seconds."""
        return self

    def with_earlier(self, rows: Rows) -> Method:
        """With these rows of the driver's earlier drives, in place of any given before."""
        return self

    def refit(self, rows: Rows) -> Callable[[], Refit] | None:
        """A picklable job for the worker, from this drive's buffer, if there is one to do."""
        return None

    def adopted(self, model: Any) -> Method:
        """With the model that a refit made."""
        return self
