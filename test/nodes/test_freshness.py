"""Valid means fresh: inputs that fall behind, clocks that differ, and nodes that are stopped."""

import time
from argparse import Namespace
from itertools import count

import pytest
from drives import START, demo
from predicting import Core

from driver_tl_ros.nodes import freshness
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.system import topics

pytest.importorskip("rclpy", reason="ROS 2 is absent")
import rclpy
from live import connected, send_tick, started
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Bool

from benchmarks.rig import TRAJECTORY, Rig, seconds
from driver_tl_ros.nodes.steering_node import SteeringNode

NOW = 1.8e9


@pytest.fixture
def late(monkeypatch):
    """For (seconds on the computer, stamp) pairs, whether each is late."""

    def judge(arrivals):
        now = 0.0
        monkeypatch.setattr(freshness, "uptime", lambda: now)
        monkeypatch.setattr(freshness.time, "time", lambda: NOW + now)
        judged, verdicts = freshness.Freshness(), []
        for now, stamp in arrivals:  # noqa: B007
            judged.observe(NOW + stamp)
            verdicts.append(judged.is_late(NOW + stamp))
        return verdicts

    return judge


@pytest.mark.parametrize("offset", [0, 18, -37, -NOW])
def test_neither_an_offset_nor_drift_nor_jitter_is_late(late, offset):
    assert not any(late((n + 0.25 * (n % 2), offset + n * (1 - 2e-4)) for n in range(36_000)))


def test_inputs_that_creep_behind_are_late_for_as_long_as_they_stay_there(late):
    verdicts = late((n / 10 + min(n * 0.002, 5), n / 10) for n in range(9000))
    assert not any(verdicts[:150]) and all(verdicts[170:])


@pytest.mark.parametrize(
    ("before", "after", "withheld"),
    [(0, 5, 0), (18, 0, 0), (0, -NOW, 0), (0, -5, 30)],
    ids=["set forward", "set right", "restarted", "or perhaps older data"],
)
def test_a_clock_that_was_set_is_followed(late, before, after, withheld):
    assert sum(late((n, n + (before if n < 10 else after)) for n in range(100))) == withheld


@pytest.mark.parametrize("offset", [-137, 18])
def test_both_nodes_publish_nothing_late(rig, offset):
    pytest.importorskip("torch", reason="the trajectory node needs torch")
    clouds = topics.PATH_POINTS, topics.TRAJECTORIES, topics.CONFLICTS
    outputs = [rig.listen(topic, PointCloud2) for topic in clouds]
    valid = rig.listen(topics.VALID, Bool)
    nodes = [rig.start_node("steering"), rig.start_node("trajectory")]
    rig.connect(Steering, Navigation)
    rig.connect(Navigation, Objects, node=TRAJECTORY)
    start = round(time.time()) + offset
    ticks = count(connected(rig, outputs[-1], start))

    def drive(number, pace=0.1):
        sent = [next(ticks) for _ in range(number)]
        for tick in sent:
            rig.pass_time(pace)
            send_tick(rig, start, tick)
        return sent

    def published():
        """Since the last call, the ticks of each output."""
        rig.settle()
        times = [[seconds(each.header.stamp) for each in heard if each.width] for heard in outputs]
        found = [[round((each - start) * 10) for each in some] for some in times]
        found.append([tick - 10 * start for tick in rig.next_angles()])
        for heard in (*outputs, rig.heard[topics.NEXT]):
            heard.clear()
        return found

    published()
    rig.pass_time(0.25)
    sent = drive(5)
    assert published() == [sent] * 4 and valid[-1].data

    rig.pass_time(4.8)  # the inputs fall behind, and stay there
    rig.wait(lambda: not valid[-1].data)
    valid.clear()
    drive(20)
    for name in ("steering", "trajectories"):
        rig.wait(lambda name=name: rig.reports(name, "not predicting: the inputs are 5.0 s later"))
    assert published() == [[]] * 4 and {each.data for each in valid} == {False}

    sent = drive(51, pace=0)  # they catch up
    assert published() == [sent[-4:]] * 4 and valid[-1].data

    for node in nodes:
        node.suspend()
    sent = drive(30)
    for node in nodes:
        node.resume()
    rig.wait(lambda: rig.reports("steering delay", "fell behind"))
    rig.wait(lambda: rig.predicted_until > start + sent[-1] / 10 + 0.05)
    sent += drive(1)
    for found in published():
        assert set(found) <= set(sent[-5:]) and found[-1] == sent[-1]
    assert valid[-1].data


def test_a_backlog_is_learnt_from_and_only_its_newest_tick_is_published(rig, monkeypatch):
    monkeypatch.setattr(time, "clock_gettime", lambda _: rig.uptime)
    rclpy.init(args=[], domain_id=rig.domain, signal_handler_options=SignalHandlerOptions.NO)
    rig.callback(rclpy.shutdown)
    node = SteeringNode(Namespace(played=False, session=None, record=False))
    rig.callback(node.destroy_node)
    rig.callback(node.close)
    rig.wait(lambda: node.count_subscribers(topics.NEXT) and rig.node.count_publishers(topics.NEXT))
    for first, last in ((0, 1), (1, 4)):
        rig.pass_time(last - first)
        for sample in demo(first, last):
            node._add(sample)
        node.caught_up()
    offline = Core().feed(demo(0, 4)).by_tick()
    rig.wait(lambda: max(offline) in rig.next_angles())
    assert list(rig.next_angles()) == [
        max(t for t in offline if t < 10 * (START + 1)),
        max(offline),
    ]
    assert rig.next_angles()[max(offline)] == pytest.approx(offline[max(offline)].mean[0])


def test_on_the_real_clock_a_stopped_node_skips_what_it_missed():
    with Rig(real_clock=True) as rig:
        node, delays = started(rig), []

        def note(message):
            delays.append(time.time() + 18 - (seconds(message.header.stamp) - 0.1))

        def drive_until(condition):
            def step():
                now = time.time() + 18
                rig.send(Steering(now, 0.0))
                rig.send(Navigation(now, 15 * (now - began), 0.0, 0.0, 15.0, 0.0))
                time.sleep(0.04)
                return condition()

            rig.wait(step)

        began = time.time()
        rig.node.create_subscription(JointState, topics.NEXT, note, 10)
        drive_until(lambda: len(delays) > 5)
        usual = min(delays)  # the node's own figure is at most this
        node.suspend()
        rig.wait(lambda: node.status() == "stopped")
        stopped = time.time() + 18
        drive_until(lambda: time.time() + 18 > stopped + usual + 3)
        resumed = time.time() + 18
        node.resume()
        drive_until(lambda: rig.predicted_until > resumed + 0.5)
        missed = range(round(10 * stopped) + 1, round(10 * (resumed - usual - 0.5)))
        assert len(missed) > 20 and not rig.next_angles().keys() & missed
