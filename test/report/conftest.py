import os
import shutil

import numpy as np
import pytest
from drives import START, demo

from benchmarks.report import OFFLINE
from driver_tl_ros import replay
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import Navigation, RoadLine, Steering

UTM = (612_345.0, 5_412_345.0)
NAME = "<img src=x onerror=alert(1)>"
GLITCH = (40.0, 42.0)  # s into the drive


def _far(sample):
    moved = isinstance(sample, Navigation)
    return sample._replace(x=sample.x + UTM[0], y=sample.y + UTM[1]) if moved else sample


def _faulty(sample):
    glitch = isinstance(sample, Steering) and GLITCH[0] <= sample.time - START < GLITCH[1]
    return sample._replace(angle=12.0) if glitch else sample


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """The replay of 80 s in UTM coordinates, with a fault from 40 to 42 s, whose name is markup."""
    folder = tmp_path_factory.mktemp("report")
    write_bag(folder / NAME, [_far(_faulty(each)) for each in demo(0, 80)])
    with pytest.warns(UserWarning, match="withheld|not scored"):
        replay(folder / NAME, folder / "out")
    return folder / "out"


@pytest.fixture(scope="session")
def crowded(tmp_path_factory):
    """A report with every panel, long names and wide figures."""
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("crowded")
    samples = demo(0, 60, True)
    line = np.array([(each.x, each.y) for each in samples if isinstance(each, Navigation)])
    road = RoadLine(samples[0].time, True, line[::10])
    write_bag(folder / ("long_name_" * 9), [road, *map(_faulty, samples)])
    with pytest.warns(UserWarning):
        replay(folder / ("long_name_" * 9), folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("DRIVER_TL_NEEDS_BROWSER"), "chromium is not on PATH"
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def opened(browser):
    """Opens a folder's report. The test fails on any error, dialog or request of the page."""
    context = browser.new_context(viewport={"width": 1366, "height": 650}, offline=True)
    context.set_default_timeout(120_000)
    faults = []

    def opened(folder):
        page, address = context.new_page(), (folder / "report.html").as_uri()
        for event in ("pageerror", "dialog"):
            page.on(event, lambda each: faults.append(each))
        page.on("console", lambda each: each.type == "error" and faults.append(each.text))
        page.on("request", lambda each: each.url != address and faults.append(each.url))
        page.goto(address)
        page.wait_for_selector("body[data-drawn]")
        return page

    yield opened
    context.close()
    assert faults == []
