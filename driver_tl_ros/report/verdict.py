"""How far a drive's signals can be believed. Every output says this first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.samples import PERIOD
from driver_tl_ros.signals.checks.verdict import Belief

LISTED_SPANS = 5  # in words; the summary's `withheld` has them all


def refusal(log: SteeringLog) -> str:
    """The cause, if the drive is wrong throughout.

    That is when no prediction escapes suspicion, or steering is never confirmed and more ticks
    are withheld than escape it.
    """
    believed = (~log.suspect).sum()
    if log.withheld and (not believed or (log.unconfirmed and log.withheld_ticks > believed)):
        return log.remedy or log.cause
    return ""


def verdict_facts(log: SteeringLog, findings: Sequence[str]) -> dict[str, Any]:
    unconfirmed = log.unconfirmed and "the sign and scale of steering are unconfirmed"
    if unconfirmed and log.unconfirmed not in log.warnings:
        unconfirmed += f" ({log.unconfirmed})"
    warnings = [unconfirmed, *log.warnings, log.remedy, *_withholding(log)]
    return {
        "steering": (Belief.UNCONFIRMED if log.unconfirmed else Belief.CONFIRMED).value,
        "warnings": list(filter(None, warnings)),
        "corrections": list(findings),
        "withheld_ticks": log.withheld_ticks,
        "suspect_ticks": int(log.suspect.sum()),
        "withheld": [span._asdict() for span in log.withheld],
    }


def verdict_lines(facts: dict[str, Any]) -> list[str]:
    fine = "Signals: steering agrees with how the car turns, and nothing was withheld"
    warnings = [f"Warning: {text}" for text in facts["warnings"]]
    return [*(warnings or [fine]), *(f"Corrected: {text}" for text in facts["corrections"])]


def _withholding(log: SteeringLog) -> list[str]:
    spans, ticks, suspect = log.withheld, log.withheld_ticks, log.suspect.sum()
    if not spans:
        return []
    start = min(log.time[0], spans[0].start)
    lines = [
        f"withheld from {span.start - start:.1f} to {span.end + PERIOD - start:.1f} s into the "
        f"drive: {span.reason}"
        for span in spans[:LISTED_SPANS]
    ]
    if len(spans) > LISTED_SPANS:
        lines.append(f"withheld {len(spans) - LISTED_SPANS} more times, as summary.json lists")
    return [
        *lines,
        f"the scores leave out the {ticks * PERIOD:.1f} s withheld "
        f"({ticks / (ticks + len(log.time)):.1%} of the drive), and {suspect * PERIOD:.1f} s "
        "published before a fault was noticed",
    ]
