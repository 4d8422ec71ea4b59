"""The size of an hour's report, and the time that Chromium takes to open it.

Run `python -m benchmarks.report`. The hour is made of random numbers, which compress worse than a
drive's, and every layer of the bird's-eye view is full.
"""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.laps import endless
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.report import files
from driver_tl_ros.report.frames import MAX_ROWS, Frames
from driver_tl_ros.report.log import Recorder
from driver_tl_ros.report.tables import Table
from driver_tl_ros.samples import PERIOD, RATE
from driver_tl_ros.steering.predictor import SteeringPredictor

TICKS = 3600 * RATE
IDS = [f"{number:032x}" for number in range(200)]
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The standard deviation of each column.
SPREADS = {
    "objects": (20, 60, 15, 1.5, 2, 0.3, 5),
    "road": (50, 5),
    "path": (30, 2, 0.5),
    "futures": (100, 60, 15, *(10, 1) * 4),
}


def write_crowded_hour(out: Path) -> None:
    recorder, predictor, rng = Recorder(), SteeringPredictor(), np.random.default_rng(0)
    for sample in islice(endless(), 200):
        predictor.update(sample, recorder.add)
    log = recorder.finish(predictor.status())
    arrays = {name: each for name, each in vars(log).items() if isinstance(each, np.ndarray)}
    del arrays["rejected"]
    long = {name: each[np.zeros(TICKS, int)] for name, each in arrays.items()}
    long["key"], long["time"] = np.arange(TICKS), np.arange(TICKS) * PERIOD
    for name in ("angle", "speed", "pose", "intent", "mean", "std", "source", "no_road"):
        long[name] = np.abs(rng.normal(0, 0.1, long[name].shape))
    keys = long["key"][::4]
    counts = np.full(len(keys), MAX_ROWS // len(keys))
    layers = {
        name: Frames(4, keys, counts, rng.normal(0, spread, (counts.sum(), len(spread))))
        for name, spread in SPREADS.items()
    }
    layers["objects"].rows[:, 0] = rng.integers(len(IDS), size=counts.sum())
    log = replace(log, **long, layers=layers, object_ids=IDS)  # type: ignore[arg-type]
    files.write_summarised(out, log, files.summarise(log, None, Parameters(), "hour", True))


def main() -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_crowded_hour(Path(folder))
        report = Path(folder, files.REPORT)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable")
        page.goto(report.as_uri())
        drawn = float(page.locator("body[data-drawn]").get_attribute("data-drawn") or "")
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        busy = next(each["value"] for each in metrics if each["name"] == "ProcessTime")
        row = [report.stat().st_size / 1e6, drawn / 1000, busy]
    columns = ["Megabytes", "Until all is drawn, s", "The page's CPU time, s"]
    Table("report", "An hour's report", columns, [row]).show()


if __name__ == "__main__":
    main()
