"""A drive's summary, as the terminal shows it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from driver_tl_ros.report.files import REPORT
from driver_tl_ros.report.scoring.scores import score_table
from driver_tl_ros.report.traffic import traffic_score_table
from driver_tl_ros.report.verdict import headline, verdict_lines


def show(summary: dict[str, Any], out: Path | None = None) -> None:
    """`out` is the folder that holds the report, if one was written."""
    print(*verdict_lines(summary["verdict"]), headline(summary).text, *summary["notes"], sep="\n")
    if summary["scores"]:
        score_table(summary["scores"], summary["simulated"]).show()
    counts = f"{summary['lane_changes']} lane changes, {summary['refits_adopted']} refits adopted"
    if traffic := summary["trajectory"]:
        if traffic["drive"]:
            traffic_score_table(traffic).show()
        counts += f", {summary['scenario_changes']} scenario changes"
        counts += f", {traffic['updates_adopted']} trajectory updates adopted"
    print(counts + (f"\nReport: {(out / REPORT).absolute()}" if out else ""), flush=True)
