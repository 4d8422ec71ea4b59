"""report.html in Chromium, with no network."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from drives import START, demo
from page_checks import OVERFLOWING, assert_prints_whole

from benchmarks.report import write_crowded_hour
from driver_tl_ros import Parameters, replay
from driver_tl_ros.adas.conflicts import Conflicts
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.report import files, frames
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.samples import Navigation, Objects, Steering
from driver_tl_ros.signals.checks.verdict import Belief, Verdict
from driver_tl_ros.steering.predictor import SteeringPredictor
from driver_tl_ros.steering.results import WithheldTick
from driver_tl_ros.trajectory.futures import Futures

MARKUP = '</script><a href="https://example.org">x</a><img src=x onerror=alert(1)>'


def trace(page, plot, name):
    """(n, 2): its points, without the breaks."""
    script = "([id, name]) => document.getElementById(id).data.find(t => t.name == name)"
    found = page.evaluate(script, [plot, name])
    points = np.array([found["x"], found["y"]], float).T
    return points[np.isfinite(points).all(axis=1)]


def shown_range(page):
    return page.evaluate("document.getElementById('timeline').layout.xaxis.range")


def readout(page, where="#now"):
    """Each reading's first number, or else its text."""
    script = "spans => spans.map(each => [each.className, each.lastChild.textContent])"
    found = dict(page.eval_on_selector_all(f"{where} span", script))
    numbers = {name: re.match(r"±?([-+]?[\d.]+)", text) for name, text in found.items()}
    return {name: float(each[1]) if each else found[name] for name, each in numbers.items()}


def point_at(page, time):
    """Where the timeline has drawn that time, in the window."""
    page.locator("#timeline").scroll_into_view_if_needed()
    box, (start, end) = page.locator("#timeline .nsewdrag").first.bounding_box(), shown_range(page)
    return box["x"] + box["width"] * (time - start) / (end - start), box["y"] + box["height"] / 2


def assert_is_the_csv_s(readings, rows):
    """`rows` are steering.csv's at the chosen horizon."""
    (row,) = rows[np.isclose(rows.time + rows.horizon, readings["stamp"], 0, 0.01)].itertuples()
    expected = row.steering, row.measured, row.steering - row.measured, 1.645 * row.std
    shown = [readings[name] for name in ("predicted", "measured", "error", "band")]
    assert shown == pytest.approx(np.degrees(expected), abs=0.03)
    assert readings["time"] == pytest.approx(readings["stamp"] - rows.time.min(), abs=0.01)


def test_the_worst_moment_and_the_readouts_are_the_csv_s(opened, out):
    page = opened(out)
    assert page.inner_text("h1").strip() == "<img src=x onerror=alert(1)>"
    assert re.fullmatch(r"Inputs: [\d.]+ s withheld \(.*\)\.", page.inner_text("#inputs"))
    for words in ("IWGPR (default method)", "unnamed driver", "built-in source"):
        assert words in page.inner_text("#setting")

    rows = pd.read_csv(out / "steering.csv").query("horizon == 0.5")
    error = np.degrees(rows.steering - rows.measured)
    worst = rows.loc[error.abs().idxmax()]
    time, angles = worst.time + 0.5 - rows.time.min(), np.degrees([worst.measured, worst.steering])
    page.click("#horizons button[value='0.5']")
    page.locator(".worst:visible tr[data-time]").first.click()
    assert np.diff(shown_range(page)) == pytest.approx(20)
    assert readout(page)["error"] == pytest.approx(error[worst.name], abs=0.03)
    assert_is_the_csv_s(readout(page), rows)
    marked = trace(page, "timeline", "Error at the cursor")
    assert marked == pytest.approx(np.column_stack([[time] * 2, angles]), abs=0.02)
    for name, value in zip(("Measured", "Predicted", "Error"), (*angles, error[worst.name])):  # noqa: B905
        drawn = np.interp(time, *trace(page, "timeline", name).T)
        assert drawn == pytest.approx(value, abs=0.02)

    page.click("#whole")  # a point of a line then stands for several ticks
    for time in (12, 23, 65):
        page.mouse.move(*point_at(page, time))
        assert readout(page, "#tip")["time"] == pytest.approx(time, abs=0.15)
        assert_is_the_csv_s(readout(page, "#tip"), rows)


def test_a_withheld_span_shows_the_faulty_signal_and_no_prediction(opened, out):
    page = opened(out)
    (span,) = json.loads((out / "summary.json").read_text())["verdict"]["withheld"]
    start, end = (span[each] - pd.read_csv(out / "intent.csv").time[0] for each in ("start", "end"))
    page.click("#horizons button[value='3.0']")
    page.click("[data-next=interruptions]")
    assert readout(page)["time"] == pytest.approx(start, abs=0.01)

    page.mouse.click(*point_at(page, start + 1))
    assert readout(page)["time"] == pytest.approx(start + 1, abs=0.11)
    assert readout(page)["fault"] == span["reason"] and "predicted" not in readout(page)
    assert 0 <= page.locator("#now .fault").bounding_box()["y"] < 650
    assert readout(page)["measured"] == pytest.approx(math.degrees(12), abs=0.01)
    drawn = np.interp(start + 1, *trace(page, "timeline", "Rejected input").T)
    assert drawn == pytest.approx(math.degrees(12), abs=0.01)
    assert "No prediction" in page.text_content("#birds-eye")

    page.fill("#slider", f"{start - 0.8:g}")
    assert len(trace(page, "timeline", "From the cursor")) == 3  # now, 0.1 s and 0.5 s
    for name in ("Predicted", "90 % band", "Error", "From the cursor"):
        times = trace(page, "timeline", name)[:, 0]
        assert len(times) and not ((start - 0.05 < times) & (times < end + 3)).any()


def test_the_timeline_zooms_pans_jumps_and_plays(opened, out):
    page = opened(out)
    whole = shown_range(page)
    page.mouse.move(*point_at(page, 20))
    page.mouse.wheel(0, -400)
    page.wait_for_function("() => document.getElementById('timeline').layout.xaxis.range[0] > 0")
    assert shown_range(page) == pytest.approx([10, 10 + whole[1] / 2], abs=0.3)
    page.mouse.move(*point_at(page, 30))
    page.mouse.down()
    page.mouse.move(*point_at(page, 25), steps=3)
    page.mouse.up()
    assert shown_range(page) == pytest.approx([15, 15 + whole[1] / 2], abs=0.5)

    page.fill("#slider", "0")
    start = pd.read_csv(out / "intent.csv").time[0]
    changes = (pd.read_csv(out / "lane_changes.csv").start - start).tolist()
    for expected in [*changes, changes[0]]:
        page.click("[data-next=laneChanges]")
        assert readout(page)["time"] == pytest.approx(expected, abs=0.11)

    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.fill("#slider", "10")
    page.select_option("#rate", "5")
    for label, time in (("Play", 11), ("Pause", 11)):
        assert page.inner_text("#play") == label
        page.dispatch_event("#play", "click")
        page.clock.run_for(200)
        assert readout(page)["time"] == pytest.approx(time, abs=0.15)
    page.dispatch_event("#whole", "click")
    assert shown_range(page) == whole


def test_the_page_fits_a_laptop_a_phone_and_paper(opened, crowded, tmp_path):
    page = opened(crowded)
    assert page.locator(".gain_road, .gain_learning, .habits, .trajectory_scores").count() == 4
    for width, height in ((1366, 650), (1024, 700), (360, 700)):
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_function(
            "() => document.querySelector('#timeline svg').clientWidth"
            " == document.getElementById('timeline').clientWidth"
        )
        assert page.evaluate(OVERFLOWING) == []
    page.set_viewport_size({"width": 1366, "height": 650})
    for height in ("279mm", "297mm", "210mm"):
        margin = dict.fromkeys(("top", "bottom", "left", "right"), "1cm")
        assert_prints_whole(page.pdf(width="210mm", height=height, margin=margin), tmp_path)


def test_no_world_coordinate_is_in_the_report(opened, out):
    page = opened(out)
    page.fill("#slider", "20")
    own = re.sub(r"(?s)<script>.*", "", (out / "report.html").read_text())
    assert not re.search(r"612\d{3}|5412\d{3}", re.sub(r'"bytes": "[^"]*"', "", own))
    script = page.locator("script[type=module]").text_content().partition("const data =")[0]
    largest = page.evaluate(
        f"""async () => {{ {script}
          const {{ packed }} = JSON.parse(document.getElementById("data").textContent).drive;
          const {{ key, ...columns }} = await unpack(packed);
          const known = Object.values(columns).map((each) => each.filter(Number.isFinite));
          return Math.max(...known.map((each) => Math.max(...each.map(Math.abs))));
        }}"""
    )
    assert 100 < largest < 2000  # the car went 1 km


def test_the_view_from_above_puts_traffic_where_it_was_and_text_stays_text(opened, tmp_path):
    """The car heads north at 10 m/s. A vehicle 3 m to its left does 12, and is predicted at 15."""
    predictor, recorder, futures = SteeringPredictor(), Recorder(), frames.futures_recorder()
    conflicts, ahead = frames.conflict_recorder(), np.arange(1, 41) / 10
    for time in np.arange(100) / 10:
        car = Navigation(START + time, 5e5, 4e6 + 10 * time, math.pi / 2, 10, 0)
        place = np.array([[5e5 - 3, 4e6 + 20 + 12 * time]])
        seen = Objects(
            car.time, True, (MARKUP,), place, np.array([car.yaw]), np.array([[4.0, 2.0]])
        )
        for sample in (seen, car, Steering(car.time, 0.002 * math.sin(time))):
            predictor.update(sample, recorder.add)
        path = (place + np.outer(ahead, (0, 15)))[None, None]
        one = np.ones(1, int)
        futures.add(Futures(car.time, (1,), one, one, place, one, ahead, path, None, "", car))
        chance = np.array([max(0.8 - abs(time - 6), 0)])
        conflicts.add(Conflicts(car.time, (1,), one, chance, np.array([2.0]), place))
    recorder.add_event(WithheldTick(START + 10, Verdict(Belief.REJECTED, reason=MARKUP)))
    log = recorder.finish(predictor.status())
    log.facts.update(driver=MARKUP)
    summary = files.summarise(log, None, Parameters(), MARKUP, False, [MARKUP])
    layers = {"futures": futures.finish(), "conflicts": conflicts.finish()}
    files.write_summarised(tmp_path, log, summary, layers)

    page = opened(tmp_path)
    page.fill("#slider", f"{START + 3 - log.time[0]:.1f}".removesuffix(".0"))
    corners = trace(page, "birds-eye", "Objects")
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([-4, 24, -2, 28], abs=0.1)
    assert trace(page, "birds-eye", "Futures")[-1] == pytest.approx([-3, 26 + 60], abs=0.2)
    assert trace(page, "birds-eye", "Outcome")[-1] == pytest.approx([-3, 26 + 48], abs=0.2)
    assert trace(page, "birds-eye", "Outcome")[30] == pytest.approx([0, 30], abs=0.1)
    assert trace(page, "birds-eye", "Predicted path")[-1] == pytest.approx([0, 30], abs=1)

    page.locator("#birds-eye .point").hover(force=True)
    label = page.locator("#birds-eye .hovertext").text_content()
    assert label.startswith("id </script><a href=") and label.endswith("43 km/h")

    page.click("[data-next=conflicts]")
    assert readout(page)["stamp"] == pytest.approx(START + 6, abs=0.01)
    assert "80 % in 2.0 s" in page.text_content("#birds-eye")
    page.click("[data-next=interruptions]")
    assert readout(page)["fault"] == MARKUP
    assert MARKUP in page.inner_text("#setting") and MARKUP in page.inner_text(".interruptions")
    assert page.locator("a, img").count() == 0


@pytest.mark.filterwarnings("ignore:.*(unconfirmed|missing from)")
def test_a_drive_with_no_yaw_rate_and_a_gap_invents_nothing(opened, tmp_path):
    wheel = np.array([each for each in demo(0, 20) if isinstance(each, Steering)])
    wheel = wheel[np.abs(wheel[:, 0] - START - 16) > 1]
    table = np.column_stack([wheel, np.full(len(wheel), 14.0)])
    np.savetxt(tmp_path / "log.csv", table, "%.6f", ",", header="time,steering,speed", comments="")
    summary = replay(tmp_path / "log.csv", tmp_path / "out")
    assert "No yaw rate" in summary["by_manoeuvre"] and "Straight" not in summary["by_manoeuvre"]
    page = opened(tmp_path / "out")
    assert re.search(r"1[45]\.\d to 1[67]\.\d s\s+missing", page.inner_text(".interruptions"))
    assert " s missing" in page.inner_text("#inputs")
    assert "lane change" not in page.inner_text("#setting") and not summary["detects_lane_changes"]
    assert page.locator(".habits, .gain_road, .words, [data-next=laneChanges]").count() == 0
    assert "Yaw rate" not in page.text_content("#timeline")
    page.fill("#slider", "10")
    assert trace(page, "birds-eye", "Predicted path")[-1] == pytest.approx([0, 42], abs=4)
    assert len(trace(page, "birds-eye", "Outcome")) == len(trace(page, "birds-eye", "Driven")) == 0
    page.fill("#slider", "16")
    assert "no steering" in readout(page)["fault"] and readout(page)["measured"] == "–"


def test_a_drive_with_no_steering_has_its_trajectories_report(opened, tmp_path):
    pytest.importorskip("torch")
    write_bag(tmp_path / "bag", [s for s in demo(0, 10, True) if not isinstance(s, Steering)])
    summary = replay(tmp_path / "bag", tmp_path / "out")
    assert summary["verdict"]["steering"] == "absent" and summary["scores"] == []
    page = opened(tmp_path / "out")
    assert "only trajectories" in page.inner_text("#headline")
    assert "Moving vehicles" in page.inner_text(".trajectory_scores")


def test_a_crowded_hour_is_under_15_megabytes_and_opens(opened, tmp_path):
    write_crowded_hour(tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 15e6
    measured = trace(opened(tmp_path), "timeline", "Measured")
    assert measured[-1, 0] > 3590 and len(measured) < 2000
    highest = np.degrees(pd.read_csv(tmp_path / "steering.csv", usecols=["hold"]).hold.max())
    assert measured[:, 1].max() == pytest.approx(highest, abs=0.01)
