"""How far a drive's signals and predictions can be believed. Every output says this first."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from driver_tl_ros.report.log import SteeringLog
from driver_tl_ros.report.scoring.errors import TRIVIAL
from driver_tl_ros.report.scoring.scores import Score, difference
from driver_tl_ros.samples import PERIOD
from driver_tl_ros.signals.checks.verdict import Belief

LISTED_SPANS = 5  # in words; the summary's `withheld` has them all
ABSENT = "absent"  # the verdict on the steering of a recording that has only traffic
WON, LOST = "beat the trivial predictions", "lost to a trivial prediction"
UNCLEAR = "was not clearly better than the best trivial prediction"
METHODS = {"default": "IWGPR (default method)", "paper": "IWGPR (as published)"}


class Headline(NamedTuple):
    text: str
    good: bool  # the inputs were sound, and every trivial prediction was beaten


def headline(summary: dict[str, Any]) -> Headline:
    """One sentence: the inputs, who predicted whom from what, and whether that was worth it."""
    if not summary["states"]:
        return Headline("The recording has no steering, so only trajectories were predicted.", True)
    facts, source, parameters = summary["verdict"], summary["source"], summary["parameters"]
    method = METHODS[parameters["learning.method"]]
    driver = f"driver {summary['driver']}" if summary["driver"] else "an unnamed driver"
    model = (
        f"source {Path(parameters['source']).name}" if parameters["source"] else "built-in source"
    )
    count, kind = len(source["drivers"]), "simulated" if source["simulated"] else "recorded"
    outcome, won = _against_trivial(summary["scores"])
    text = (
        f"The inputs were {_soundness(facts)} {method}, predicting {driver} from the {model} "
        f"({count} {kind} driver{'s' * (count > 1)}), {outcome}."
    )
    return Headline(text, won and not facts["warnings"])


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
    belief = Belief.UNCONFIRMED if log.unconfirmed else Belief.CONFIRMED
    return {
        "steering": belief.value if len(log.time) else ABSENT,
        "warnings": list(filter(None, warnings)) if len(log.time) else [],
        "corrections": list(findings),
        "withheld_ticks": log.withheld_ticks,
        "suspect_ticks": int(log.suspect.sum()),
        "withheld": [span._asdict() for span in log.withheld],
    }


def verdict_lines(facts: dict[str, Any]) -> list[str]:
    fine = "Signals: steering agrees with how the car turns, and nothing was withheld"
    fine = "Signals: there is no steering to check" if facts["steering"] == ABSENT else fine
    warnings = [f"Warning: {text}" for text in facts["warnings"]]
    return [*(warnings or [fine]), *(f"Corrected: {text}" for text in facts["corrections"])]


def _soundness(facts: dict[str, Any]) -> str:
    if facts["withheld_ticks"] and facts["steering"] == Belief.CONFIRMED.value:
        return f"faulty for {facts['withheld_ticks'] * PERIOD:.1f} s; on the rest,"
    if facts["warnings"]:
        return "in doubt, and"
    return "sound once corrected, and" if facts["corrections"] else "sound, and"


def _against_trivial(scores: list[Score]) -> tuple[str, bool]:
    """In words, and whether it won at every horizon. A win is beyond the 95 % interval."""
    horizons: dict[str, list[str]] = {WON: [], UNCLEAR: [], LOST: []}
    for entry in scores:
        paired = [difference(entry, rival) for rival in TRIVIAL]
        won, lost = all(each.lower for each in paired), any(each.higher for each in paired)
        if paired[0].low is not None:
            horizons[WON if won else LOST if lost else UNCLEAR].append(f"{entry['horizon']:g}")
    for outcome, each in horizons.items():
        if each and len(each) == len(scores):
            return (
                f"{outcome} at {'any' if outcome == UNCLEAR else 'every'} horizon",
                outcome == WON,
            )
    parts = [f"{outcome} at {_listed(each)} s" for outcome, each in horizons.items() if each]
    joined = _listed(parts, ", but " if horizons[WON] else ", and ")
    return joined or "had too short a drive to be judged against the trivial predictions", False


def _listed(items: list[str], last: str = " and ") -> str:
    return last.join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _withholding(log: SteeringLog) -> list[str]:
    spans, ticks, suspect = log.withheld, log.withheld_ticks, log.suspect.sum()
    if not spans:
        return []
    start = log.start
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
