"""A steering node with the test as its car. Needs ROS 2."""

from drives import demo

from benchmarks.rig import LEARNING, TOMORROW, as_live
from driver_tl_ros.samples import Navigation, Steering


def started(rig, *parameters):
    node = rig.start_node("steering", *parameters)
    rig.connect(Steering, Navigation)
    return node


def drive_until(rig, condition, first, shift=TOMORROW):
    """A second at a time, so that every refit is on time. Returns the second that was reached."""
    for start in range(first, first + 200):
        rig.drive(as_live(demo(start, start + 1), shift))
        rig.settle()
        if condition():
            return start + 1
    raise AssertionError({name: each.message for name, each in rig.statuses.items()})


def adopted(rig):
    return int(rig.value(LEARNING, "refits adopted") or 0)
