"""The car's own frames and latest pose, as its navigation gives them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from driver_tl_ros.samples import Navigation
from driver_tl_ros.signals.frames.placement import (
    NORTH_EAST_DOWN,
    Placement,
)
from driver_tl_ros.signals.frames.tree import TransformTree

BASE = "base_link"  # REP 105 has it upright and facing forwards


@dataclass
class EgoContext:
    """What a converter knows of the car, for the roles that describe its surroundings."""

    tree: TransformTree
    # Reads ahead, in a recording, to tell whether the objects' frame moves with the car.
    look_ahead: Callable[[], bool] | None = None
    navigation: Any = (
        None  # its source, with `world_frame`, `body_frame`, `own_origin` and `motion`
    )
    pose: Navigation | None = None  # the latest

    @property
    def world_frame(self) -> str:
        return ((self.navigation and self.navigation.world_frame) or "").strip("/")

    @property
    def body_frame(self) -> str:
        return ((self.navigation and self.navigation.body_frame) or BASE).strip("/")

    @property
    def world(self) -> Placement:
        """Of the navigation's world frame, whose poses are turned upright if it is not."""
        turned = self.navigation and self.navigation.motion.north_east_down
        return Placement(True, NORTH_EAST_DOWN if turned else None)

    @property
    def own_origin(self) -> bool:
        """Poses are reckoned or converted from degrees, so no other message shares their frame."""
        return bool(self.navigation and self.navigation.own_origin)

    @property
    def awaited(self) -> bool:
        """There is a navigation, but it has given nothing yet."""
        return self.navigation is not None and self.pose is None
