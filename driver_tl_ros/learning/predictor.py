"""The surface that the steering and trajectory predictors share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from driver_tl_ros.samples import Sample

P = TypeVar("P")
S = TypeVar("S")
T = TypeVar("T", bound="OnlinePredictor[Any, Any]")


class OnlinePredictor(ABC, Generic[P, S]):
    """Takes time-stamped samples, returns predictions of type P, and learns as it goes.

    It never reads a clock. As a context manager, it closes itself.
    """

    @abstractmethod
    def update(self, sample: Sample, publish: Callable[[P], None] | None = None) -> list[P]:
        """The predictions that this sample completes, oldest first: often none.

        Each also goes to `publish` before anything is learnt, so that learning never delays it.
        """

    @abstractmethod
    def status(self) -> S:
        """An immutable snapshot. Its `learner` is a LearnerStatus."""

    @abstractmethod
    def pause(self, paused: bool = True) -> None:
        """While paused, predictions go on, and nothing is collected or learnt."""

    @abstractmethod
    def reset(self) -> None:
        """Start learning afresh. What is stored is set aside; OSError if it cannot be."""

    @abstractmethod
    def close(self) -> None:
        """Stop the worker, and save what it has not. Raises UserError if saving fails."""

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
