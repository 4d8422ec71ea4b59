"""Path messages, from a map or a planner, to the line to follow."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from driver_tl_ros.parameters.perception import RoadInput
from driver_tl_ros.samples import Array, Navigation, RoadLine
from driver_tl_ros.signals.messages.fields import Rejected, clock
from driver_tl_ros.signals.navigation.geodesy import MAX_COORDINATE
from driver_tl_ros.signals.object_messages import xyz
from driver_tl_ros.signals.placement import EgoContext, FrameResolver, words
from driver_tl_ros.signals.timeline import rotation

MAX_POINTS = 50_000
CAMERA_FRAME = "lane_camera"  # as the poses' own frame_id, it says that a camera saw the line
NO_POINTS = np.empty((0, 2))

MAX_SKEW = 1.0  # s from the navigation's stamps, beyond which a world path counts from its arrival
RETRY_PERIOD = 0.5  # s between placings of a path: TF or the navigation's axes may change
MIN_MOVE = 0.1  # m by which a path must then have moved before it is given again
UNUSABLE_RUN = 20  # messages in a row that were dropped, after which only one in so many is read
# A path that ends within HISTORY_LAG of the car, and not ahead of it, is the car's own history once
# it has done so for HISTORY_TRAVEL. That is over twice the lag, so a fixed goal cannot do the same.
HISTORY_LAG, HISTORY_LEAD, HISTORY_TRAVEL = 20.0, 3.0, 50.0  # m

# Of the many paths that Autoware publishes, the one that its controller follows.
PLANNER_OUTPUTS = ("planning/trajectory", "planning/scenario_planning/trajectory")
# A path with one of these words in its name is what the car drove, and not the road.
HISTORY_WORDS = {
    *("ins", "oxts", "gps", "gnss", "imu", "odom", "odometry", "ekf", "localization"),
    *("slam", "lio", "vins", "vio", "mapping"),
    *("history", "driven", "traveled", "travelled", "truth", "groundtruth", "gt"),
}


class PackedPath(NamedTuple):
    """All that is read of a path message."""

    header: Any
    points: Array  # (n, 3)
    camera: bool


def packed(message: Any) -> PackedPath:
    """nav_msgs/Path has `poses`, and Autoware's types have `points`. Each holds a `pose`."""
    stamped = hasattr(message, "poses")
    items = message.poses if stamped else message.points
    points = np.array([xyz(item.pose.position) for item in items], dtype=float).reshape(-1, 3)
    camera = stamped and bool(items) and items[0].header.frame_id == CAMERA_FRAME
    return PackedPath(message.header, points, camera)


class PathSource:
    """A latched path is sent once, so the last one is kept, and placed again as frames change."""

    def __init__(self, settings: RoadInput, ego: EgoContext) -> None:
        self._ego, self._clock = ego, clock("road", settings)
        self._frame_is_auto = settings.frame == "auto"
        self._frames = FrameResolver("road", settings, ego)
        self._kept: tuple[PackedPath, float | None] | None = None  # with its stamp, if it has one
        self._tried = -math.inf
        self._last = NO_POINTS
        self._dropped = 0  # messages since the last that was used
        self._history_from: Navigation | None = None
        self._history = False

    def findings(self) -> list[str]:
        history = "its path ends at the car as that drives on, so it is the way behind: not used"
        return [history if self._history else self._frames.finding]

    def wanted(self, data: bytes) -> bool:
        """Whether a message is worth decoding. A history grows with every message."""
        self._dropped += 1
        return not self._history and (
            self._dropped <= UNUSABLE_RUN or self._dropped % UNUSABLE_RUN == 0
        )

    def convert(self, message: Any, receive_time: float) -> tuple[RoadLine, ...]:
        if self._history:
            return ()
        path = message if isinstance(message, PackedPath) else packed(message)
        if len(path.points) > MAX_POINTS:
            raise Rejected(f"it has more than {MAX_POINTS} points", "check road.topic")
        if len(path.points) > 1 and not path.header.frame_id and self._frame_is_auto:
            raise Rejected("it names no frame", "set road.frame:=world or road.frame:=ego")
        try:
            self._kept = path, self._clock(path, receive_time)
        except Rejected:  # many planners leave the stamp at zero
            self._kept = path, None
        return self._place(receive_time)

    def retry(self, pose: Navigation, receive_time: float) -> tuple[RoadLine, ...]:
        """Called with each pose of the car."""
        if self._kept is None or abs(pose.time - self._tried) < RETRY_PERIOD:
            return ()
        before = self._last
        lines = self._place(receive_time)
        comparable = lines and lines[0].in_world and before.shape == self._last.shape
        if comparable and len(before) and np.abs(self._last - before).max() < MIN_MOVE:
            self._last = before
            return ()
        return lines

    def _place(self, receive_time: float) -> tuple[RoadLine, ...]:
        if self._kept is None or self._ego.awaited:
            return ()
        (path, stamp), pose = self._kept, self._ego.pose
        self._tried = now = pose.time if pose else stamp or receive_time
        time = stamp if stamp is not None and abs(stamp - now) < MAX_SKEW else now
        if len(path.points) < 2 and not path.header.frame_id:  # a bare message withdraws a path
            self._kept, self._last = None, NO_POINTS
            return (RoadLine(time, False, NO_POINTS, path.camera),)
        placement = self._frames.place(path.header.frame_id, time, receive_time)
        assert placement is not None
        on_ground = placement.in_world or placement.tracked
        self._kept = (path, None) if on_ground and len(path.points) > 1 else None
        if not on_ground and stamp is not None:
            time = stamp  # the car has moved on since
        with np.errstate(all="ignore"):
            points = placement.points(path.points) if len(path.points) > 1 else NO_POINTS
            if not (np.abs(points) < MAX_COORDINATE).all():
                self._kept = None
                raise Rejected("a point is NaN or absurd", "check road.topic")
        if pose and len(points) and self._is_history(points[-1], placement.in_world, pose):
            self._history, self._kept, points = True, None, NO_POINTS
        # A route that is sent again and again is held in memory once.
        if not np.array_equal(points, self._last):
            self._last = points
        self._dropped = 0
        return (RoadLine(time, placement.in_world, self._last, path.camera),)

    def _is_history(self, end: Array, in_world: bool, car: Navigation) -> bool:
        ahead, left = (end - (car.x, car.y)) @ rotation(-car.yaw) if in_world else end
        if ahead > HISTORY_LEAD or math.hypot(ahead, left) > HISTORY_LAG:
            self._history_from = None
            return False
        start = self._history_from = self._history_from or car
        return math.hypot(car.x - start.x, car.y - start.y) > HISTORY_TRAVEL


def likely_roads(paths: list[str]) -> list[str]:
    """Which of a car's path topics may be the road, where the user has named none."""
    planned = [name for name in paths if name.strip("/") in PLANNER_OUTPUTS]
    return planned[-1:] or [name for name in paths if HISTORY_WORDS.isdisjoint(words(name))]


def why_left_out(paths: list[str]) -> str:
    likely = likely_roads(paths)
    doubt = "several topics fit" if likely else "the name suggests the car's own history"
    return f"{doubt} ({', '.join((likely or paths)[:8])}); road.topic:=TOPIC takes one"
