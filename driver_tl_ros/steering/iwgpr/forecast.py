"""What the two selectable methods have in common."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from driver_tl_ros.samples import Array
from driver_tl_ros.steering.data.rows import Rows

SOURCE, ADAPTED, HOLD = range(3)


class Forecast(NamedTuple):
    """What a method predicts for n rows, as changes of the reference car's angle."""

    mean: Array  # (n, horizons)
    std: Array
    source: Array  # the unadapted source model's mean
    model: Array  # (horizons,) which of SOURCE, ADAPTED and HOLD gave the mean

    def names(self, refits: int) -> tuple[str, ...]:
        """`model`, as it is published."""
        names = ("source", f"adapted-{refits}", "hold")
        return tuple([names[number] for number in self.model.tolist()])


class SteeringMethod(Protocol):
    """Immutable, so that going back to an earlier one undoes what was learnt since."""

    @property
    def model(self) -> Any:
        """What a refit replaces."""

    def predict(self, x: Array) -> Forecast: ...

    def refitted(self, model: Any) -> SteeringMethod: ...

    def learnt(self, rows: Rows, earlier: Any) -> SteeringMethod: ...
