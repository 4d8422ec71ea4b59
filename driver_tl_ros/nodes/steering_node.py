"""Publishes the driver's next steering angle, and learns the driver in a worker."""

from __future__ import annotations

import math
import time
from argparse import Namespace
from array import array
from dataclasses import replace
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.process_worker import ProcessWorker
from driver_tl_ros.nodes import steering_health
from driver_tl_ros.nodes.base import Health, send, stamp
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.nodes.learning import LearningNode
from driver_tl_ros.nodes.settings import as_text
from driver_tl_ros.recordings.bags.standard import BODY_FRAME
from driver_tl_ros.report.recorder import Recorder
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.data.horizons import HORIZONS
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPredictor
from driver_tl_ros.steering.results import SteeringEvent, SteeringPrediction
from driver_tl_ros.system import topics

MAX_AGE = 0.5  # s that a state may lag the newest input; an older one's future is already past
REFIT_TIMEOUT = 20.0  # s; a refit takes about a tenth of one
SHOWN_CONFIDENCE, SHOWN_POINTS = 0.3, 40  # of the road ahead


class SteeringNode(LearningNode):
    def __init__(self, options: Namespace) -> None:
        super().__init__("steering", options, changeable=("driver",))
        # A respawned node must not learn this driver as the one who was named at launch.
        driver = self.choices.get("driver", self.settings.driver)
        self.settings = replace(self.settings, driver=driver)
        self.set_parameters([Parameter("driver", value=driver)])
        worker = ProcessWorker("driver_tl_ros.steering.refit", 10, REFIT_TIMEOUT, REFIT_DELAY)
        self._recorder = Recorder() if options.record else None
        self._predictor = SteeringPredictor(
            self.settings, on_event=self._on_event, worker=worker, in_car=self.in_car
        )
        self._published_at = -math.inf

        self._next = self.create_publisher(JointState, topics.NEXT, self.output_qos)
        self._horizon = self.create_publisher(JointTrajectory, topics.HORIZON, self.output_qos)
        self._measured = self.create_publisher(JointState, topics.MEASURED, self.output_qos)
        self._road = self.create_publisher(Path, topics.ROAD_AHEAD, 10)
        self._angle = JointState(name=[topics.JOINT], position=[0.0])
        self._path = JointTrajectory(
            joint_names=[topics.JOINT, f"{topics.JOINT}_lower", f"{topics.JOINT}_upper"],
            points=[JointTrajectoryPoint(time_from_start=_duration(each)) for each in HORIZONS],
        )
        self.add_on_set_parameters_callback(self._set_driver)
        self._feed = Feed(self, ROLES, self._add)
        self.ready()

    def chores(self) -> None:
        self._feed.search()
        unit = "" if self.options.played else self._feed.converter.steering_unit
        self._predictor.describe_inputs(self._feed.assignment.names, unit)

    def health(self) -> list[Health]:
        status = self._predictor.status()
        inputs = [health for role in ROLES if (health := self._feed.health(role))]
        idle = time.monotonic() - max(self._published_at, self._feed.started)
        return [
            steering_health.signals(status, self._feed.converter.findings()),
            *inputs,
            steering_health.prediction(status, inputs, idle),
            steering_health.learning(status, self.learning_hold),
        ]

    def pause(self, paused: bool) -> None:
        self._predictor.pause(paused)

    def reset(self) -> None:
        self._predictor.reset()

    def close(self) -> None:
        try:
            self._predictor.close()
        except UserError as error:
            self.get_logger().error(str(error))
        if self._recorder:
            log = self._recorder.finish(
                self._predictor.status(), self._predictor.learner.state.rows
            )
            log.save(self.options.session / topics.STEERING_LOG)

    def _add(self, sample: Sample) -> None:
        self.quiet = False
        self._predictor.update(sample, self._publish)

    def _publish(self, prediction: SteeringPrediction) -> None:
        now = prediction.time
        if self._predictor.aligner.newest - now > MAX_AGE and not self.options.played:
            return
        self._publish_angle(self._next, now + HORIZONS[0], prediction.mean[0])
        self._path.header.stamp = stamp(now)
        positions = np.array([prediction.mean, *prediction.band]).T.tolist()
        for point, values in zip(self._path.points, positions, strict=True):
            point.positions = array("d", values)
        send(self._horizon, self._path)
        self._publish_angle(self._measured, now, prediction.state.angle)
        self._published_at, self.quiet = time.monotonic(), True
        if self._road.get_subscription_count():
            send(self._road, _road_ahead(prediction))
        if self._recorder:
            self._recorder.add(prediction)

    def _publish_angle(self, publisher: Any, when: float, angle: float) -> None:
        self._angle.header.stamp = stamp(when)
        self._angle.position[0] = angle
        send(publisher, self._angle)

    def _on_event(self, event: SteeringEvent) -> None:
        if self._recorder:
            self._recorder.add_event(event)

    def _set_driver(self, parameters: list[Parameter]) -> SetParametersResult:
        for name in (as_text(each.value) for each in parameters if each.name == "driver"):
            if not isinstance(name, str):
                return SetParametersResult(successful=False, reason="driver must be text")
            try:
                self._predictor.switch_driver(name)
            except (UserError, OSError) as error:
                return SetParametersResult(successful=False, reason=str(error))
            self.remember(driver=name)
        return SetParametersResult(successful=True)


def _road_ahead(prediction: SteeringPrediction) -> Path:
    """From the car onwards, as far as it is believed. No poses means that no road is known."""
    path = Path()
    path.header.stamp, path.header.frame_id = stamp(prediction.time), BODY_FRAME
    if road := prediction.road:
        shown = road.points()[(road.distance >= 0) & (road.confidence >= SHOWN_CONFIDENCE)]
        for x, y in shown[:: 1 + len(shown) // SHOWN_POINTS].tolist():
            pose = PoseStamped(header=path.header)
            pose.pose.position.x, pose.pose.position.y = x, y
            path.poses.append(pose)
    return path


def _duration(seconds: float) -> Duration:
    moment = stamp(seconds)
    return Duration(sec=moment.sec, nanosec=moment.nanosec)


NODE = SteeringNode
