"""Publishes the driver's next steering angle, and learns the driver in a worker."""

from __future__ import annotations

import math
import time
from argparse import Namespace
from array import array
from dataclasses import replace
from typing import Any

from builtin_interfaces.msg import Duration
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
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.samples import LaneChange, Sample
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.data.features import HORIZONS
from driver_tl_ros.steering.drivers import Drivers
from driver_tl_ros.steering.iwgpr.band import Z
from driver_tl_ros.steering.predictor import REFIT_DELAY, Prediction, SteeringPipeline
from driver_tl_ros.system import topics

MAX_AGE = 0.5  # s that a state may lag the newest input; an older one's future is already past
REFIT_TIMEOUT = 20.0  # s; a refit takes about a tenth of one
RETRY_PERIOD = 10.0  # s between attempts to save an earlier driver's profile


class SteeringNode(LearningNode):
    def __init__(self, options: Namespace) -> None:
        super().__init__("steering", options, changeable=("driver",))
        # A respawned node must not learn this driver as the one who was named at launch.
        driver = self.choices.get("driver", self.settings.driver)
        self.settings = replace(self.settings, driver=driver)
        self.set_parameters([Parameter("driver", value=driver)])
        self._worker = ProcessWorker("driver_tl_ros.steering.refit", 10, REFIT_TIMEOUT, REFIT_DELAY)
        drivers = Drivers(self.settings, self._worker, self.in_car)
        self._recorder = Recorder() if options.record else None
        self._pipeline = SteeringPipeline(
            self.settings, drivers, self._publish, self._note_lane_change
        )
        self.pause(self.choices.get("paused", not self.settings.learning.enabled))
        self._published_at = self._retried_at = -math.inf

        self._next = self.create_publisher(JointState, topics.NEXT, self.output_qos)
        self._horizon = self.create_publisher(JointTrajectory, topics.HORIZON, self.output_qos)
        self._measured = self.create_publisher(JointState, topics.MEASURED, self.output_qos)
        self._angle = JointState(name=[topics.JOINT], position=[0.0])
        self._path = JointTrajectory(
            joint_names=[topics.JOINT, f"{topics.JOINT}_lower", f"{topics.JOINT}_upper"],
            points=[JointTrajectoryPoint(time_from_start=_duration(each)) for each in HORIZONS],
        )
        self.add_on_set_parameters_callback(self._set_driver)
        self._roles = [role for role in ROLES if role != "objects" or drivers.needs_objects]
        self._feed = Feed(self, self._roles, self._add)
        self.ready()

    def chores(self) -> None:
        self._feed.search()
        if not self.options.played:
            self._pipeline.expect_unit(self._feed.converter.steering_unit)
        if time.monotonic() - self._retried_at > RETRY_PERIOD:
            self._retried_at = time.monotonic()
            self._pipeline.drivers.retry_saving()

    def health(self) -> list[Health]:
        inputs = [health for role in self._roles if (health := self._feed.health(role))]
        idle = time.monotonic() - max(self._published_at, self._feed.started)
        return [
            *inputs,
            steering_health.prediction(self._pipeline, self._feed.assignment.names, inputs, idle),
            steering_health.learning(self._pipeline),
        ]

    def pause(self, paused: bool) -> None:
        self._pipeline.learning = not paused

    def reset(self) -> None:
        self._pipeline.reset()

    def close(self) -> None:
        if problem := self._pipeline.close():
            self.get_logger().error(problem)
        self._worker.close()
        if self._recorder:
            self._recorder.finish(self._pipeline).save(self.options.session / topics.STEERING_LOG)

    def _add(self, sample: Sample) -> None:
        self.quiet = False
        self._pipeline.add(sample)

    def _publish(self, prediction: Prediction) -> None:
        now = prediction.state.time
        if self._pipeline.aligner.newest - now > MAX_AGE and not self.options.played:
            return
        self._publish_angle(self._next, now + HORIZONS[0], prediction.mean[0])
        self._path.header.stamp = stamp(now)
        halves = (Z * prediction.std).tolist()
        for point, mean, half in zip(
            self._path.points, prediction.mean.tolist(), halves, strict=True
        ):
            point.positions = array("d", (mean, mean - half, mean + half))
        send(self._horizon, self._path)
        self._publish_angle(self._measured, now, prediction.state.angle)
        self._published_at, self.quiet = time.monotonic(), True
        if self._recorder:
            self._recorder.add(prediction)

    def _publish_angle(self, publisher: Any, when: float, angle: float) -> None:
        self._angle.header.stamp = stamp(when)
        self._angle.position[0] = angle
        send(publisher, self._angle)

    def _note_lane_change(self, lane_change: LaneChange) -> None:
        if self._recorder:
            self._recorder.lane_changes.append(lane_change)

    def _set_driver(self, parameters: list[Parameter]) -> SetParametersResult:
        for name in (as_text(each.value) for each in parameters if each.name == "driver"):
            if not isinstance(name, str):
                return SetParametersResult(successful=False, reason="driver must be text")
            try:
                self._pipeline.switch_driver(name)
            except (UserError, OSError) as error:
                return SetParametersResult(successful=False, reason=str(error))
            self.remember(driver=name)
        return SetParametersResult(successful=True)


def _duration(seconds: float) -> Duration:
    moment = stamp(seconds)
    return Duration(sec=moment.sec, nanosec=moment.nanosec)


NODE = SteeringNode
