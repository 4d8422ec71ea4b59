"""Publishes the driver's steering, path and intent, and learns the driver in a worker."""

from __future__ import annotations

import time
from argparse import Namespace
from dataclasses import replace

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from driver_tl_ros.adas import messages
from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.process_worker import ProcessWorker
from driver_tl_ros.nodes import steering_health
from driver_tl_ros.nodes.base import Health
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.nodes.learning import LearningNode
from driver_tl_ros.nodes.outputs import OutputPublishers
from driver_tl_ros.nodes.settings import as_text
from driver_tl_ros.nodes.steering_validity import ValidityPublisher
from driver_tl_ros.report.recorder import Recorder
from driver_tl_ros.samples import PERIOD, LaneChange, Sample
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPredictor
from driver_tl_ros.steering.results import SteeringEvent, SteeringPrediction
from driver_tl_ros.system import topics

MAX_AGE = 0.5  # s that a state may lag the newest input; an older one's future is already past
REFIT_TIMEOUT = 20.0  # s; a refit takes about a tenth of one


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
            self.settings,
            on_event=self._on_event,
            on_next_angle=self._publish_next,
            worker=worker,
            in_car=self.in_car,
        )
        self._last: SteeringPrediction | None = None  # that was published

        self._next = OutputPublishers(self, [messages.NEXT], self.output_qos)
        others = [each for each in messages.OF_PREDICTION if each is not messages.NEXT]
        self._others = OutputPublishers(self, others, self.output_qos)
        self._validity = ValidityPublisher(self, self._withdraw)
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
        idle = time.monotonic() - max(self._validity.renewed_at, self._feed.started)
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
        self._validity.end()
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

    def _is_stale(self, now: float) -> bool:
        return self._predictor.aligner.newest - now > MAX_AGE and not self.options.played

    def _publish_next(self, now: float, angle: float) -> None:
        if not self._is_stale(now):
            self._next.send(topics.NEXT, messages.next_angle(now, angle))

    def _publish(self, prediction: SteeringPrediction) -> None:
        if self._is_stale(prediction.time):
            return
        self._others.publish(prediction, self._feed.world_frame)
        self._validity.renew()
        if self._last and prediction.refits > self._last.refits:
            self.get_logger().info(f"refit {prediction.refits} adopted")
        self._last, self.quiet = prediction, True
        if self._recorder:
            self._recorder.add(prediction)

    def _withdraw(self) -> None:
        assert self._last
        last, frame = self._last, self._feed.world_frame
        for topic, data in messages.withdrawals(last.time + PERIOD, frame, last.intent).items():
            self._others.send(topic, data)

    def _on_event(self, event: SteeringEvent) -> None:
        if isinstance(event, LaneChange):
            side = "left" if event.direction > 0 else "right"
            self.get_logger().info(
                f"lane change to the {side}, {event.start:.1f} to {event.end:.1f}"
            )
        else:
            self._validity.end()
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


NODE = SteeringNode
