"""Publishes the surrounding vehicles' futures and conflicts, and learns in a worker."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import takewhile

import numpy as np
from sensor_msgs.msg import PointCloud2

from driver_tl_ros.adas import autoware
from driver_tl_ros.adas.conflicts import ConflictMonitor
from driver_tl_ros.adas.messages import PATH_POINT, path_from
from driver_tl_ros.adas.traffic_messages import OF_CONFLICTS, OF_FUTURES
from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.process_worker import ProcessWorker
from driver_tl_ros.nodes.base import (
    ERROR,
    OK,
    WARN,
    BaseNode,
    Health,
    LearningNode,
    OutputPublishers,
    delay_health,
)
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.nodes.freshness import Freshness
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.report.frames import futures_recorder
from driver_tl_ros.report.traffic import traffic_facts
from driver_tl_ros.samples import Sample
from driver_tl_ros.steering.car_path import STEPS, CarPath
from driver_tl_ros.system import topics
from driver_tl_ros.trajectory.dgsm.update import require_torch
from driver_tl_ros.trajectory.futures import Futures
from driver_tl_ros.trajectory.learner import TrafficEvent
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor

UPDATE_TIMEOUT = 180.0  # s; an update takes a few of CPU time, but gets only what is left over


class TrajectoryNode(LearningNode):
    def __init__(self, options: Namespace) -> None:
        super().__init__("trajectory", options)
        worker = ProcessWorker("driver_tl_ros.trajectory.dgsm.training", 19, UPDATE_TIMEOUT)
        try:
            self._predictor = TrajectoryPredictor(self.settings, worker=worker, in_car=self.in_car)
        except UserError:
            worker.close()
            self.destroy_node()
            raise
        self._published = False
        self._logged_event: TrafficEvent | None = None
        installed = [autoware.PREDICTED_OBJECTS] if find_spec(autoware.PACKAGE) else []
        self._futures = OutputPublishers(self, OF_FUTURES, topics.DEPTH)
        self._conflicts = OutputPublishers(self, OF_CONFLICTS, topics.DEPTH)
        self._autoware = OutputPublishers(self, installed, topics.DEPTH)
        self._monitor = ConflictMonitor(self.settings)
        self._freshness, self._path_freshness = Freshness(), Freshness()
        self.create_subscription(
            PointCloud2, topics.PATH_POINTS, self.inbox.callback(self._on_path), self.output_qos
        )
        self._recorded = futures_recorder() if options.record else None
        self._feed = Feed(self, ("navigation", "objects", "road"), self._add)
        self.ready()

    def housekeeping(self) -> None:
        self._feed.search()

    def health(self) -> list[Health]:
        status = self._predictor.status()
        self._log_scenarios(status.events)
        values = {
            "scenario": status.scenario,
            "road type": status.road_type,
            "scenarios known": status.scenarios,
            "scenario changes": status.scenario_changes,
            "predictor": status.predictor,
            "recent ADE (m)": status.model_ade,
            "constant velocity ADE (m)": status.constant_velocity_ade,
            "standing: recent ADE (m)": status.standing_model_ade,
            "standing: standing still ADE (m)": status.standing_still_ade,
            "updates adopted": status.learner.adopted,
            "updates rejected": status.learner.rejected,
            "windows in memory": status.stored_windows,
            **{f"divergence from scenario {n}": value for n, value in status.divergences.items()},
            **{f"memory share of scenario {n}": value for n, value in status.memory_shares.items()},
        }
        learner = status.learner
        state = "paused" if learner.paused else "learning" if learner.fitting else "watching"
        text = f"predicting with {status.predictor}; {state}"
        if not self._published:
            text = "waiting for objects and navigation" + "; paused" * learner.paused
        text += f": {self.learning_hold}" if self.learning_hold else ""
        objects = self._feed.health("objects", self._predictor.fault(self._feed.assignment.names))
        problems = learner.problems + learner.notes
        level, text = WARN if problems else OK, "; ".join([*problems, text])
        if late := self._freshness.fault():
            level, text = ERROR, f"not predicting: {late}"
        delay = delay_health("trajectories", self._freshness)
        return [*filter(None, [objects]), delay, Health("trajectories", level, text, values)]

    def pause(self, paused: bool) -> None:
        self._predictor.pause(paused)

    def reset(self) -> None:
        self._predictor.reset()

    def close(self) -> None:
        try:
            self._predictor.close()
        except UserError as error:
            self.get_logger().error(str(error))
        if self._recorded:
            self._recorded.finish().save(self.options.session / topics.FUTURES_LOG)
            facts = traffic_facts(self._predictor.status())
            (self.options.session / topics.TRAFFIC_LOG).write_text(json.dumps(facts))

    def _log_scenarios(self, events: Sequence[TrafficEvent]) -> None:
        unlogged = takewhile(lambda event: event is not self._logged_event, reversed(events))
        for event in reversed(list(unlogged)):
            if event.kind in ("change", "new", "known"):
                self.get_logger().info(event.text)
            self._logged_event = event

    def _add(self, sample: Sample) -> None:
        self.quiet = False
        if self.options.played:  # the player waits, so there is time for every scene
            self._predictor.update(sample, self._publish)
        else:
            self._predictor.track(sample)

    def caught_up(self) -> None:
        self._predictor.catch_up(self._publish)

    def _publish(self, futures: Futures) -> None:
        self._freshness.observe(futures.time, self._feed.from_car)
        if self._freshness.is_late(futures.time):
            self._freshness.skip()
            return
        self._futures.publish(futures, self._feed.world_frame)
        self._publish_conflicts(futures, self._freshness)
        self._autoware.publish(futures, self._feed.world_frame)
        if self._recorded:
            self._recorded.add(futures)
        self._published = self.quiet = True

    def _on_path(self, cloud: PointCloud2) -> None:
        if len(cloud.data) == STEPS * PATH_POINT.itemsize and cloud.header.frame_id != BODY_FRAME:
            time = cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9
            self._path_freshness.observe(time, self._feed.from_car)
            path = path_from(np.frombuffer(cloud.data, PATH_POINT), time)
            self._publish_conflicts(path, self._path_freshness)

    def _publish_conflicts(self, predicted: CarPath | Futures, freshness: Freshness) -> None:
        """They are as late as whichever of the path and the futures came last."""
        for conflicts in self._monitor.update(predicted):
            if not freshness.is_late(predicted.time):
                self._conflicts.publish(conflicts, self._feed.world_frame)


class Unavailable(BaseNode):
    """Stands in for a trajectory node that cannot start, so that it is not respawned for ever."""

    def __init__(self, options: Namespace, reason: str) -> None:
        super().__init__("trajectory", options)
        self._reason = reason
        self.ready()

    def health(self) -> list[Health]:
        return [Health("trajectories", ERROR, self._reason, {})]


def _start(options: Namespace) -> BaseNode:
    try:
        require_torch()
        return TrajectoryNode(options)
    except UserError as error:
        return Unavailable(options, str(error))


NODE = _start
