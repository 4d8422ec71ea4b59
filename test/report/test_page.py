"""report.html in Chromium, with no network."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from drives import START, demo

from benchmarks.report import write_crowded_hour
from driver_tl_ros import Parameters, replay
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.report import files, frames
from driver_tl_ros.report.recorder import Recorder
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


def test_the_worst_moment_is_the_csv_s_and_a_click_goes_to_it(opened, out):
    page = opened(out)
    assert page.inner_text("h1").strip() == "<img src=x onerror=alert(1)>"
    for words in ("faulty for", "IWGPR (default method)", "unnamed driver", "built-in source"):
        assert words in page.inner_text("#headline")

    rows = pd.read_csv(out / "steering.csv").query("horizon == 0.5")
    start, error = rows.time.min(), np.degrees(rows.steering - rows.measured)
    worst = rows.loc[error.abs().idxmax()]
    page.click("#horizons button[value='0.5']")
    page.locator(".worst:visible tr[data-time]").first.click()
    assert np.mean(shown_range(page)) == pytest.approx(worst.time - start, abs=0.01)
    assert page.inner_text("#now").startswith(f"{worst.time - start:.1f} s")
    for name, value in (
        ("Predicted 0.5 s before", np.degrees(worst.steering)),
        ("Measured", np.degrees(worst.measured)),
        ("Error", error[worst.name]),
    ):
        drawn = np.interp(worst.time + 0.5 - start, *trace(page, "timeline", name).T)
        assert drawn == pytest.approx(value, abs=0.02)

    (span,) = json.loads((out / "summary.json").read_text())["verdict"]["withheld"]
    assert span["reason"] in page.inner_text(".withheld")
    assert trace(page, "timeline", "Withheld")[0, 0] == pytest.approx(span["start"] - start, 1e-3)


def test_the_timeline_zooms_seeks_and_plays(opened, out):
    page = opened(out)
    page.locator("#timeline").scroll_into_view_if_needed()
    box, whole = page.locator("#timeline .nsewdrag").first.bounding_box(), shown_range(page)

    def at(share):
        return box["x"] + share * box["width"], box["y"] + box["height"] / 2

    page.mouse.move(*at(0.1))
    page.mouse.down()
    page.mouse.move(*at(0.3), steps=3)
    page.mouse.up()
    page.wait_for_function("() => document.getElementById('timeline').layout.xaxis.range[0] > 0")
    assert shown_range(page) == pytest.approx([0.1 * whole[1], 0.3 * whole[1]], abs=0.3)
    page.wait_for_timeout(400)  # or the next click would be a double one
    page.mouse.click(*at(0.5))
    page.wait_for_function("() => Math.abs(document.getElementById('slider').value - 162) < 4")
    page.click("#play")
    page.wait_for_function("() => document.getElementById('slider').value > 168")
    page.click("#whole")
    assert shown_range(page) == whole


def test_no_world_coordinate_is_in_the_report(opened, out):
    page = opened(out)
    page.fill("#slider", "200")
    own = re.sub(r"(?s)<script>.*", "", (out / "report.html").read_text())
    assert not re.search(r"612\d{3}|5412\d{3}", re.sub(r'"bytes": "[^"]*"', "", own))
    script = page.locator("script[type=module]").text_content().partition("const data =")[0]
    largest = page.evaluate(
        f"""async () => {{ {script}
          const {{ packed }} = JSON.parse(document.getElementById("data").textContent).drive;
          const {{ key, ...columns }} = await unpack(packed);
          return Math.max(...Object.values(columns).map((each) => Math.max(...each.map(Math.abs))));
        }}"""
    )
    assert 100 < largest < 2000  # the car went 1 km


def test_the_view_from_above_puts_traffic_where_it_was_and_text_stays_text(opened, tmp_path):
    """The car heads north at 10 m/s. A vehicle 3 m to its left does 12, and is predicted at 15."""
    predictor, recorder, futures = SteeringPredictor(), Recorder(), frames.futures_recorder()
    ahead = np.arange(1, 41) / 10
    for time in np.arange(100) / 10:
        car = Navigation(START + time, 5e5, 4e6 + 10 * time, math.pi / 2, 10, 0)
        place = np.array([[5e5 - 3, 4e6 + 20 + 12 * time]])
        seen = Objects(car.time, True, (1,), place, np.array([car.yaw]), np.array([[4.0, 2.0]]))
        for sample in (seen, car, Steering(car.time, 0.002 * math.sin(time))):
            predictor.update(sample, recorder.add)
        path = (place + np.outer(ahead, (0, 15)))[None, None]
        one = np.ones(1, int)
        futures.add(Futures(car.time, (1,), one, one, place, one, ahead, path, None, "", car))
    recorder.add_event(WithheldTick(START + 10, Verdict(Belief.REJECTED, reason=MARKUP)))
    log = recorder.finish(predictor.status())
    log.facts.update(driver=MARKUP)
    summary = files.summarise(log, None, Parameters(), MARKUP, False, [MARKUP])
    files.write_summarised(tmp_path, log, summary, {"futures": futures.finish()})

    page = opened(tmp_path)
    page.fill("#slider", str(np.searchsorted(log.time, START + 2.95)))
    corners = trace(page, "birds-eye", "Objects")
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([-4, 24, -2, 28], abs=0.1)
    assert trace(page, "birds-eye", "Futures")[-1] == pytest.approx([-3, 26 + 60], abs=0.2)
    assert trace(page, "birds-eye", "Outcome")[-1] == pytest.approx([-3, 26 + 48], abs=0.2)
    assert trace(page, "birds-eye", "Outcome")[30] == pytest.approx([0, 30], abs=0.1)
    assert trace(page, "birds-eye", "Path")[-1] == pytest.approx([0, 30], abs=1)

    page.evaluate(
        """() => { const plot = document.getElementById("timeline");
          const curveNumber = plot.data.findIndex((each) => each.text);
          Plotly.Fx.hover(plot, [{ curveNumber, pointNumber: 0 }], "xy4"); }"""
    )
    assert "<a href=" in page.locator("#timeline .hovertext").first.text_content()
    assert MARKUP in page.inner_text("#headline") and MARKUP in page.inner_text(".withheld")
    assert page.locator("a, img").count() == 0


@pytest.mark.filterwarnings("ignore:.*unconfirmed")
def test_a_drive_with_no_position_and_a_gap_has_its_report(opened, tmp_path):
    wheel = np.array([each for each in demo(0, 20) if isinstance(each, Steering)])
    wheel = wheel[np.abs(wheel[:, 0] - START - 16) > 1]
    table = np.column_stack([wheel, np.full(len(wheel), 14.0)])
    np.savetxt(tmp_path / "log.csv", table, "%.6f", ",", header="time,steering,speed", comments="")
    summary = replay(tmp_path / "log.csv", tmp_path / "out")
    assert "No yaw rate" in summary["by_manoeuvre"] and "Straight" not in summary["by_manoeuvre"]
    page = opened(tmp_path / "out")
    assert re.search(r"1[45]\.\d to 1[67]\.\d s\s+steering or nav", page.inner_text(".withheld"))
    page.fill("#slider", "100")
    assert trace(page, "birds-eye", "Path")[-1] == pytest.approx([0, 42], abs=4)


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
