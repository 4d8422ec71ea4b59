"""Publishes the driver's steering, path and intent, and learns the driver in a worker."""

from __future__ import annotations

import math
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from rcl_interfaces.msg import SetParametersResult
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from driver_tl_ros.adas import messages
from driver_tl_ros.errors import UserError
from driver_tl_ros.learning.process_worker import ProcessWorker
from driver_tl_ros.nodes import steering_health
from driver_tl_ros.nodes.base import (
    BaseNode,
    Health,
    LearningNode,
    OutputPublishers,
    as_text,
    delay_health,
)
from driver_tl_ros.nodes.feed import Feed
from driver_tl_ros.nodes.freshness import MAX_LATENESS, Freshness, uptime
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.samples import PERIOD, LaneChange, Sample, State
from driver_tl_ros.signals.roles import ROLES
from driver_tl_ros.steering.predictor import REFIT_DELAY, SteeringPredictor
from driver_tl_ros.steering.results import SteeringEvent, SteeringPrediction
from driver_tl_ros.system import topics

MAX_SKEW = 0.5  # s that a tick may lag the newest input; an older one's future is already past
REFIT_TIMEOUT = 20.0  # s; a refit takes about a tenth of one
SILENCE = 0.3  # s without a prediction, after which the last one is not valid
PLAYED_SILENCE = 2.0  # s, since a bag may be played slowly
REPEAT = 0.12  # s after which `valid` is sent again


class Validity:
    """Says whether the last prediction may be used, often enough for a dead node to show.

    `withdraw` is called once, each time that a prediction stops being valid.
    """

    def __init__(self, node: BaseNode, withdraw: Callable[[], None]) -> None:
        deadline = Duration(seconds=topics.VALID_DEADLINE)
        qos = QoSProfile(depth=node.output_qos.depth, deadline=deadline)
        self._publishers = OutputPublishers(node, [messages.VALID], qos)
        self._withdraw = withdraw
        self._silence = PLAYED_SILENCE if node.options.played else SILENCE
        self._valid = False
        self.renewed_at = self._sent_at = -math.inf

    def renew(self) -> None:
        self._valid, self.renewed_at = True, uptime()
        self._send()

    def end(self) -> None:
        was_valid, self._valid = self._valid, False
        self._send()
        if was_valid:
            self._withdraw()

    def check(self) -> None:
        if self._valid and uptime() - self.renewed_at > self._silence:
            self.end()
        elif time.monotonic() - self._sent_at > REPEAT:
            self._send()

    def _send(self) -> None:
        self._sent_at = time.monotonic()
        self._publishers.publish(self._valid, "")


class SteeringNode(LearningNode):
    def __init__(self, options: Namespace) -> None:
        super().__init__("steering", options, changeable=("driver",))
        # A respawned node must not learn this driver as the one who was named at launch.
        driver = self.choices.get("driver", self.settings.driver)
        self.settings = replace(self.settings, driver=driver)
        self.set_parameters([Parameter("driver", value=driver)])
        worker = ProcessWorker("driver_tl_ros.steering.source", 10, REFIT_TIMEOUT, REFIT_DELAY)
        self._recorder = Recorder() if options.record else None
        self._predictor = SteeringPredictor(
            self.settings,
            on_event=self._on_event,
            on_next_angle=self._publish_next,
            worker=worker,
            in_car=self.in_car,
        )
        self._last: SteeringPrediction | None = None  # that was published
        self._freshness = Freshness()
        self._ticks: list[tuple[State, float]] = []  # of this batch, with how far each lags
        self._wanted = False  # whether the tick under way is to be published

        self._next = OutputPublishers(self, [messages.NEXT], self.output_qos)
        others = [each for each in messages.OF_PREDICTION if each is not messages.NEXT]
        self._others = OutputPublishers(self, others, self.output_qos)
        self._validity = Validity(self, self._withdraw)
        self.add_on_set_parameters_callback(self._set_driver)
        self._feed = Feed(self, ROLES, self._add)
        self.ready()

    def housekeeping(self) -> None:
        self._feed.search()
        unit = "" if self.options.played else self._feed.converter.steering_unit
        self._predictor.describe_inputs(self._feed.assignment.names, unit)

    def health(self) -> list[Health]:
        status = self._predictor.status()
        inputs = [health for role in ROLES if (health := self._feed.health(role))]
        delay = delay_health("steering", self._freshness)
        idle = uptime() - max(self._validity.renewed_at, self._feed.started)
        return [
            steering_health.signals(status, self._feed.converter.findings()),
            *inputs,
            delay,
            steering_health.prediction(status, [*inputs, delay], idle),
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

    def caught_up(self) -> None:
        """Every tick is learnt from, but after a stall only the newest is published."""
        ticks, self._ticks = self._ticks, []
        freshness, stalled = self._freshness, False
        for state, skew in ticks:
            newest = ticks[-1][0]
            if self._feed.from_car and not freshness.started:
                stalled = newest.time - state.time > MAX_LATENESS
            freshness.observe(state.time, self._feed.from_car)
            stalled = stalled or freshness.is_late(state.time)
            self._wanted = self.options.played or (
                skew <= MAX_SKEW and (state is newest or not stalled)
            )
            self._predictor.advance(state, self._publish)
        self._validity.check()

    def _add(self, sample: Sample) -> None:
        self.quiet, aligner = False, self._predictor.aligner
        for state in aligner.add(sample):
            self._ticks.append((state, aligner.newest - state.time))

    def _is_fresh(self, tick: float) -> bool:
        """Asked just before publishing, since the node may also stall while it predicts."""
        return self._wanted and not self._freshness.is_late(tick)

    def _publish_next(self, tick: float, angle: float) -> None:
        if self._is_fresh(tick):
            self._next.send(topics.NEXT, messages.next_angle(tick, angle))

    def _publish(self, prediction: SteeringPrediction) -> None:
        if not self._is_fresh(prediction.time):
            self._freshness.skip()
            self._validity.end()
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
