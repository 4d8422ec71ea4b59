"""The units that steering comes in, and which of them would explain a wrong scale."""

from __future__ import annotations

import math

from driver_tl_ros.parameters.inputs import SteeringInput

MEASURES = ("wheel_rad", "wheel_deg", "tyre_rad", "tyre_deg")
MAX_MISFIT = 1.9  # times; tyre angles and degrees are only 3.8 times apart


def resolved_unit(setting: str, native: str) -> str:
    """One of MEASURES, from `steering.unit` and what the message type says."""
    if setting == "auto":
        return native
    return setting if setting in MEASURES else f"{native.partition('_')[0]}_{setting}"


def unit_factor(unit: str, ratio: float) -> float:
    """Radians at the steering wheel per one of a unit in MEASURES."""
    place, _, measure = unit.partition("_")
    return (ratio if place == "tyre" else 1.0) * (math.pi / 180 if measure == "deg" else 1.0)


def better_unit(settings: SteeringInput, unit: str, excess: float) -> str | None:
    """The `steering.unit` for a signal that is `excess` times too large when read as `unit`."""
    wanted = unit_factor(unit, settings.ratio) / excess

    def misfit(other: str) -> float:
        return abs(math.log(unit_factor(other, settings.ratio) / wanted))

    best = min(MEASURES, key=lambda other: (misfit(other), other != unit))
    place, _, measure = best.partition("_")
    same_place = unit.startswith(place)
    # Degrees for radians is by far the commonest mistake, so it gets the benefit of the doubt.
    if misfit(best) > math.log(MAX_MISFIT * (1.4 if same_place and best != unit else 1)):
        return None
    return measure if same_place and settings.unit not in MEASURES else best
