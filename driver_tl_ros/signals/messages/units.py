"""Units as people write them, and which unit of steering would explain a wrong scale."""

from __future__ import annotations

import math
import re

from driver_tl_ros.parameters.inputs import SteeringInput

MEASURES = ("wheel_rad", "wheel_deg", "tyre_rad", "tyre_deg")
MAX_MISFIT = 1.9  # times; tyre angles and degrees are only 3.8 times apart

DEGREE = math.pi / 180

# By each unit's name: its size in SI units, and its spellings.
Quantity = dict[str, tuple[float, str]]
_DEG, _RAD = "(degs?|degrees?|degreofarc|°?grad|°|º)", "(rads?|radians?)"
_SECOND = "(s|se[ck]s?|secon|seconds?)"
_PER_SECOND, _PER_HOUR = f"(/|p|per)?{_SECOND}(-1)?", "(/|p|per)?(h|hr|hour)(-1)?"
ANGLE: Quantity = {"rad": (1.0, _RAD), "deg": (DEGREE, _DEG)}
TURN_RATE: Quantity = {
    "rad/s": (1.0, f"{_RAD}({_PER_SECOND})?|1/s"),
    "deg/s": (DEGREE, f"{_DEG}({_PER_SECOND})?|dps"),
}
SPEED: Quantity = {
    "m/s": (1.0, f"(m|meters?|metres?){_PER_SECOND}"),
    "km/h": (1 / 3.6, f"(km?|kilomet(er|re)s?){_PER_HOUR}"),
    "mph": (0.44704, f"(mi?|miles?){_PER_HOUR}"),
    "knots": (1852 / 3600, "knots?|kn|kts?"),
}
TIME: Quantity = {
    "s": (1.0, _SECOND),
    "ms": (1e-3, f"m{_SECOND}|millis(econds?)?"),
    "us": (1e-6, f"[uµμ]{_SECOND}|micros(econds?)?"),
    "ns": (1e-9, f"n{_SECOND}|nanos(ec|econds?)?"),
}


def unit_name(text: str, quantity: Quantity) -> str:
    """The name of the unit that is spelt so, as `km/h` for `KPH`; empty if there is none."""
    text = re.sub(r"^unit_|[\s_^*·]", "", text.lower())
    return next((name for name, (_, spelt) in quantity.items() if re.fullmatch(spelt, text)), "")


def is_unit(text: str) -> bool:
    return any(unit_name(text, each) for each in (ANGLE, TURN_RATE, SPEED, TIME))


def factor_of(text: str, quantity: Quantity) -> float | None:
    name = unit_name(text, quantity)
    return quantity[name][0] if name else None


def resolved_unit(setting: str, native: str) -> str:
    """One of MEASURES, from `steering.unit` and what the message type says."""
    if setting == "auto":
        return native
    return setting if setting in MEASURES else f"{native.partition('_')[0]}_{setting}"


def unit_factor(unit: str, ratio: float) -> float:
    """Radians at the steering wheel per one of a unit in MEASURES."""
    place, _, measure = unit.partition("_")
    return (ratio if place == "tyre" else 1.0) * (DEGREE if measure == "deg" else 1.0)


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
