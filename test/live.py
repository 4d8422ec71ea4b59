"""A steering node with the test as its car. Needs ROS 2."""

from itertools import count

import numpy as np
from drives import demo

from benchmarks.rig import LEARNING, TOMORROW, as_live
from driver_tl_ros.samples import Navigation, Objects, Steering


def started(rig, *parameters):
    node = rig.start_node("steering", *parameters)
    rig.connect(Steering, Navigation)
    return node


def drive_until(rig, condition, first, shift=TOMORROW):
    """A second at a time, so that every refit is on time. Returns the second that was reached."""
    for start in range(first, first + 200):
        rig.drive(as_live(demo(start, start + 1), shift))
        rig.settle(workers=True)
        if condition():
            return start + 1
    raise AssertionError({name: each.message for name, each in rig.statuses.items()})


def adopted(rig):
    return int(rig.value(LEARNING, "refits adopted") or 0)


def send_tick(rig, start, tick, key=1, gap=50.0):
    """Straight on at 15 m/s, with a car `gap` metres ahead."""
    time, place = start + tick / 10, np.array([[gap, 0.0]])
    rig.send(Steering(time, 0.0))
    rig.send(Navigation(time, 1.5 * tick, 0.0, 0.0, 15.0, 0.0))
    rig.send(Objects(time, False, (key,), place, np.zeros(1), np.array([[4.5, 1.8]])))
    rig.settle()


def connected(rig, conflicts, start):
    """Drives until conflicts show that the two nodes hear each other. Returns the next tick."""
    ticks = count()
    rig.wait(lambda: send_tick(rig, start, next(ticks)) or conflicts)
    return next(ticks)
