"""Which of a car's path topics is the road, where the user has named none."""

from __future__ import annotations

from driver_tl_ros.signals.frames.evidence import words

# Of the many paths that Autoware publishes, the one that its controller follows.
PLANNER_OUTPUTS = ("planning/trajectory", "planning/scenario_planning/trajectory")
# A path with one of these words in its name is what the car drove, and not the road.
HISTORY_WORDS = {
    *("ins", "oxts", "gps", "gnss", "imu", "odom", "odometry", "ekf", "localization"),
    *("slam", "lio", "vins", "vio", "mapping"),
    *("history", "driven", "traveled", "travelled", "truth", "groundtruth", "gt"),
}


def likely_roads(paths: list[str]) -> list[str]:
    planned = [name for name in paths if name.strip("/") in PLANNER_OUTPUTS]
    return planned[-1:] or [name for name in paths if HISTORY_WORDS.isdisjoint(words(name))]


def why_left_out(paths: list[str]) -> str:
    likely = likely_roads(paths)
    doubt = "several topics fit" if likely else "the name suggests the car's own history"
    return f"{doubt} ({', '.join((likely or paths)[:8])}); road.topic:=TOPIC takes one"
