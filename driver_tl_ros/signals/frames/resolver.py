"""Where a message's frame lies: by the settings, the navigation's own frames, TF, or the data."""

from __future__ import annotations

from driver_tl_ros.parameters.perception import Placed
from driver_tl_ros.samples import Array
from driver_tl_ros.signals.frames import evidence
from driver_tl_ros.signals.frames.ego import BASE, EgoContext
from driver_tl_ros.signals.frames.placement import OPTICAL, UPSIDE_DOWN, Placement, mounting
from driver_tl_ros.signals.messages.fields import Rejected


class FrameResolver:
    def __init__(self, role: str, settings: Placed, ego: EgoContext, radar: bool = False) -> None:
        self.finding = ""  # how the last frame was placed, where that was not obvious
        self._role, self._settings, self._ego, self._radar = role, settings, ego, radar
        self._mount = settings.mount_x, settings.mount_y, settings.mount_yaw
        self._tested, self._test = "", evidence.TravelTest()

    def place(
        self, frame: str, time: float, receive_time: float, objects: Array | None = None
    ) -> Placement | None:
        """None until navigation has named its frames. `objects` are (n, 3) positions in `frame`."""
        frame, ego, setting = frame.strip("/"), self._ego, self._settings.frame
        shared = setting == "auto" and frame == ego.world_frame != ""
        if setting == "world" or (shared and not ego.own_origin):
            return ego.world
        if frame in ("", ego.body_frame):
            return self._mounted(frame)
        ground = shared or (setting == "auto" and evidence.names_ground(frame))
        usual_world = frame.rpartition("/")[2].lower() in evidence.WORLD_FRAMES
        if ground and usual_world and not ego.world_frame:
            return ego.world
        if any(self._mount) and not ground:
            return self._mounted(frame)
        if placement := self._by_tf(frame, time - self._settings.time_offset, receive_time):
            self.finding = "" if frame == BASE else f"the frame {frame} is placed by TF"
            return placement
        if setting == "ego":
            return self._mounted(frame)
        sensor = not ground and (self._radar or evidence.names_sensor(frame))
        if not sensor and ego.awaited:
            return None
        if ground or not (sensor or self._moves_with_car(frame, objects)):
            raise self._other_world(frame)
        return self._assumed_forwards(frame)

    def _mounted(self, frame: str) -> Placement:
        (x, y, yaw), ego = self._mount, self._ego
        if frame == ego.body_frame != BASE:  # the navigation unit's own axes
            motion = ego.navigation.motion
            axes = UPSIDE_DOWN if motion.upside_down else None
            return mounting(x, y, yaw or motion.settings.mount_yaw, axes)
        return mounting(x, y, yaw, OPTICAL if "optical" in frame else None)

    def _by_tf(self, frame: str, time: float, receive_time: float) -> Placement | None:
        """/tf is busy, so it is asked for only where /tf_static does not do."""
        ego, tree = self._ego, self._ego.tree
        for moving in (False,) if ego.awaited else (False, True):
            tree.request(moving, receive_time)
            if (matrix := self._to_ego(frame, time, rigid=True)) is not None:
                return Placement(False, matrix)
            if self._settings.frame == "ego":
                continue
            matrix = None if ego.own_origin else tree.lookup(frame, ego.world_frame, time)
            if matrix is not None:
                return ego.world.after(matrix)._replace(tracked=True)
            if moving and (matrix := self._to_ego(frame, time, rigid=False)) is not None:
                return Placement(False, matrix, tracked=True)
        return None

    def _to_ego(self, frame: str, time: float, rigid: bool) -> Array | None:
        """The ego frame has the axes of base_link, and the navigation's point as its origin."""
        tree, body = self._ego.tree, self._ego.body_frame
        for axes in dict.fromkeys([BASE, body]):
            root = self._car_root(axes)
            attached = root in tree.chain(frame) or not rigid
            if not attached or (matrix := tree.lookup(frame, axes, time)) is None:
                continue
            if axes != BASE:
                return self._mounted(body).after(matrix).matrix
            if root in tree.chain(body) and (unit := tree.lookup(body, BASE, time)) is not None:
                matrix[:3, 3] -= unit[:3, 3]
            return matrix
        return None

    def _car_root(self, frame: str) -> str:
        """The highest of a frame's ancestors that is still part of the car."""
        tree, ego = self._ego.tree, self._ego
        for parent in tree.chain(frame)[1:]:
            fixed = frame in tree.static or parent == ego.body_frame or "base" in parent
            if not fixed or parent == ego.world_frame or evidence.names_ground(parent):
                break
            frame = parent
        return frame

    def _moves_with_car(self, frame: str, objects: Array | None) -> bool:
        if frame != self._tested:
            self._tested, self._test = frame, evidence.TravelTest()
        if objects is not None:
            self._test.add(objects, self._ego.pose)
            if self._test.on_car is not None:
                return self._test.on_car
            if self._ego.look_ahead and self._ego.look_ahead():
                return True
        role = self._role
        raise Rejected(
            "its frame is unknown",
            f"no TF links {frame} to the car: set {role}.frame:=ego if it is a sensor's, or "
            f"{role}.frame:=world if it is the navigation's world",
        )

    def _other_world(self, frame: str) -> Rejected:
        if self._ego.own_origin:
            return Rejected(
                "the navigation has no position in its world frame",
                f"no TF links {frame} to the car: set navigation.topic to Odometry with "
                f"metres in {frame}",
            )
        return Rejected(
            "its world frame is not the navigation's",
            f"it is in {frame}, the car is in {self._ego.world_frame or 'no named frame'}, and no "
            f"TF links them: set navigation.topic to Odometry in {frame}, or "
            f"{self._role}.frame:=world if the two coincide",
        )

    def _assumed_forwards(self, frame: str) -> Placement:
        role = self._role
        if evidence.names_other_direction(frame):
            raise Rejected(
                "its sensor may not face forwards",
                f"no TF links {frame} to the car: set {role}.mount_yaw, or {role}.frame:=ego if "
                "it does face forwards",
            )
        self.finding = (
            f"no TF links {frame} to the car, so it is taken to face forwards from the "
            f"navigation's point; if it does not, set {role}.mount_x, mount_y and mount_yaw"
        )
        return self._mounted(frame)
