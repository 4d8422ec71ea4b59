"""Each family's labels as an ObjectClass."""

from __future__ import annotations

from functools import lru_cache

from driver_tl_ros.samples import ObjectClass
from driver_tl_ros.signals.frames.evidence import words

UNSTATED, CAR, TRUCK, MOTORCYCLE, CYCLIST, PEDESTRIAN, CLUTTER = ObjectClass

# Any other label is CLUTTER: UNKNOWN, animals, hazards, and what can be driven over or under.
AUTOWARE = {1: CAR, 2: TRUCK, 3: TRUCK, 4: TRUCK, 5: MOTORCYCLE, 6: CYCLIST, 7: PEDESTRIAN}
# Any other is UNSTATED: a medium or big unknown object may be a vehicle, and so is OTHER_VEHICLE.
DERIVED = {
    **dict.fromkeys((0, 1, 10, 11), CLUTTER),  # unknown, unknown and small, barrier, sign
    **{4: PEDESTRIAN, 5: CYCLIST, 6: CAR, 7: TRUCK, 8: MOTORCYCLE},
}
# radar_msgs leaves the codes from 32000 on to makers; these are as Autoware reads them. STATIC is
# UNSTATED, since a car that waits is static too.
RADAR = {32000 + label: kind for label, kind in AUTOWARE.items()}

# The first match counts, so that a `construction_vehicle` is no `car`, nor a `bicycle_rack` ridden.
_NAMES = {
    CLUTTER: "barrier cone sign pole post rack debris animal unknown",
    TRUCK: "truck lorry bus trailer tram construction",
    MOTORCYCLE: "motorcycle motorcyclist motorbike moped",
    CYCLIST: "cyclist bicycle bicyclist bike",
    PEDESTRIAN: "pedestrian person people walker human",
    CAR: "car van",
}


@lru_cache(maxsize=256)
def named_class(name: str) -> ObjectClass:
    """For labels in words, such as `Pedestrian`, `vehicle.bus.rigid` or `cars`."""
    found = {form for word in words(name) for form in (word, word.removesuffix("s"))}
    return next((kind for kind, names in _NAMES.items() if found & set(names.split())), UNSTATED)
