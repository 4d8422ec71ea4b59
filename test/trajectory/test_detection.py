import json

import numpy as np
import pytest
import traffic_scenes as traffic

pytest.importorskip("torch")

from driver_tl_ros.offline.tracks.sites import traffic_samples
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.trajectory.dgsm.model_file import BUILT_IN
from driver_tl_ros.trajectory.predictor import TrajectoryPredictor
from driver_tl_ros.trajectory.scenarios.sites import BINS, SiteDetector


def findings(samples):
    predictor = TrajectoryPredictor()
    predictor.pause(True)
    for sample in samples:
        predictor.update(sample)
    return [e for e in predictor.status().events if e.kind in ("change", "new", "known")]


def test_the_demo_drives_changes_are_found_and_its_street_is_recognised():
    truth = json.loads((BUILT_IN.parent / "demo_truth.json").read_text())["scenarios"]
    events = findings(traffic_samples(BUILT_IN.parent / "demo", Parameters()))
    named = [(e.kind, e.scenario) for e in events if e.kind != "change"]
    assert named == [("new", 1), ("new", 2), ("new", 3), ("known", 1)]
    changes = [e.time for e in events if e.kind == "change"]
    # The car queues for 40 s before the first roundabout, and a queue tells nothing.
    assert all(0 < t - true["start"] < 90 for t, true in zip(changes, truth[1:], strict=True))


def test_a_fixed_site_is_known_by_its_traffic_and_not_by_its_coordinates():
    stream = [
        *traffic.frames(traffic.road, 50),
        *traffic.frames(traffic.road, 40, 50, shift=4e6 + 5e6j),
        *traffic.frames(traffic.ring, 50, 90),
        *traffic.frames(traffic.road, 60, 140, shift=-900j),
    ]
    events = findings(
        part for each in map(traffic.scene, stream) for part in (each.ego, each.objects)
    )
    assert [e.kind for e in events] == ["new", "change", "new", "change", "known"]
    assert events[1].time > 90
    assert events[-1].scenario == 1


def test_fifty_scenarios_leave_a_bounded_number_of_signatures():
    detector, found = SiteDetector({}, 16), []
    for second in range(50 * 45):
        counts = np.zeros((4, BINS))
        counts[:, second // 45] = 0.4
        found.append(detector.update(1.0, second // 5 * 4 + np.arange(4), counts))
    assert found.count("new") == 50
    assert list(detector.signatures) == list(range(35, 51))


def test_a_moving_car_tells_a_town_from_a_country_road_and_a_motorway():
    """The last two differ only in which way the next lane's traffic goes."""

    def ego(time):
        return complex(12 * time + 11 * np.logaddexp(0, time - 25))

    def objects(time):
        gap = 60 - 46 * time % 120 if time < 65 else 10
        return {int(46 * time // 120) if time < 65 else "beside": ego(time) + gap + 3.5j}

    events = findings(traffic.from_a_car(110, objects, ego))
    named = [event.text.rpartition(": ")[2] for event in events if event.kind == "new"]
    assert named == ["town", "country road", "motorway"]
    assert [event.kind for event in events].count("change") == 2
