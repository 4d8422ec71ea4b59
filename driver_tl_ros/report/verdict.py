"""How far a drive's inputs and predictions can be believed. Every output says this first."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from driver_tl_ros.report.log import JUMP, MISSING, WITHHELD, Interruption, SteeringLog
from driver_tl_ros.report.scores import TRIVIAL, Score
from driver_tl_ros.samples import PERIOD, RATE
from driver_tl_ros.signals.checks.verdict import Belief
from driver_tl_ros.steering.scoring import PairedDifference

LISTED = 5  # interruptions of each kind, in words; the summary has them all
ABSENT = "absent"  # the verdict on the steering of a recording that has only traffic
WON = "better than every trivial prediction"
UNCLEAR = "not clearly better than the best trivial prediction"
LOST = "worse than a trivial prediction"


class Headline(NamedTuple):
    topic: str
    text: str
    good: bool

    def __str__(self) -> str:
        return f"{self.topic}: {self.text}."


def refusal(log: SteeringLog) -> str:
    """The cause, if the drive is wrong throughout.

    That is when every prediction is suspect, or when steering is never confirmed and more ticks
    are withheld than believed.
    """
    believed = (~log.suspect).sum()
    if log.withheld and (not believed or (log.unconfirmed and log.withheld_ticks > believed)):
        return log.remedy or log.cause
    return ""


def verdict_facts(
    log: SteeringLog,
    corrections: Sequence[str],
    losses: Sequence[str],
    counts: tuple[int, int] | None,
) -> dict[str, Any]:
    """The summary's `verdict`. See `summarise` for the arguments."""
    read, dropped = counts or (None, 0)
    interruptions = log.interruptions()
    gaps = [each for each in interruptions if each.kind != WITHHELD]
    steering, warnings, lapses = ABSENT, list(losses), log.lapses()
    if len(log.time):
        steering = (Belief.UNCONFIRMED if log.unconfirmed else Belief.CONFIRMED).value
        if log.unconfirmed:
            why = "" if log.unconfirmed in log.warnings else f" ({log.unconfirmed})"
            warnings.append(f"the sign and scale of steering are unconfirmed{why}")
        warnings += filter(None, [*log.warnings, log.remedy])
        warnings += _interruption_warnings(log, interruptions)
        warnings += [f"{each} s were predicted with no {name}" for name, each in lapses.items()]
    return {
        "steering": steering,
        "warnings": warnings,
        "corrections": list(corrections),
        "notes": log.notes,
        "read": read,
        "dropped": dropped,
        "seconds": log.duration if len(log.time) else 0.0,
        "missing_ticks": round(RATE * sum(each.end - each.start for each in gaps)),
        "withheld_ticks": log.withheld_ticks,
        "suspect_ticks": int(log.suspect.sum()),
        "lapses": lapses,
        "gaps": [each._asdict() for each in gaps],
        "withheld": [span._asdict() for span in log.withheld],
    }


def headlines(summary: dict[str, Any]) -> tuple[Headline, Headline]:
    """One short line on the inputs, and one on the result."""
    if summary["states"]:
        result = _against_trivial(summary["scores"])
    else:
        result = "with no steering, only trajectories were predicted", True
    return Headline("Inputs", *_soundness(summary["verdict"])), Headline("Result", *result)


def details(facts: dict[str, Any]) -> list[str]:
    """What stands below the headlines."""
    kinds = {"Warning": "warnings", "Corrected": "corrections", "Note": "notes"}
    return [f"{label}: {text}" for label, key in kinds.items() for text in facts[key]]


def reading_notes(summary: dict[str, Any]) -> list[str]:
    """How the recording was read, without what `details` has said."""
    facts = summary["verdict"]
    notes = [each for each in summary["notes"] if each not in facts["notes"] + facts["warnings"]]
    if facts["read"] is not None:
        notes.append(f"Read: {facts['read']:,} rows or messages, {facts['dropped']:,} dropped")
    return notes


def counts(summary: dict[str, Any]) -> list[str]:
    """What happened in the drive, as far as its inputs can tell."""
    found = {}
    if summary["states"]:
        if summary["detects_lane_changes"]:
            found["lane change{}"] = summary["lane_changes"]
        found["refit{} adopted"] = summary["refits_adopted"]
    if traffic := summary["trajectory"]:
        found["scenario change{}"] = summary["scenario_changes"]
        found["trajectory update{} adopted"] = traffic["updates_adopted"]
    return [f"{count} {what.format('s' * (count != 1))}" for what, count in found.items()]


def _soundness(facts: dict[str, Any]) -> tuple[str, bool]:
    faults = []
    for kind in (MISSING, WITHHELD):
        if seconds := facts[f"{kind}_ticks"] * PERIOD:
            share = 100 * seconds / facts["seconds"]
            digits = 1 if share < 10 else 0
            faults.append(f"{seconds:.1f} s {kind} ({share:.{digits}f} % of the drive)")
    faults += [f"no {name} for {seconds} s" for name, seconds in facts["lapses"].items()]
    if facts["dropped"]:
        faults.append(f"{facts['dropped']:,} of {facts['read']:,} rows or messages dropped")
    if any(each["kind"] == JUMP for each in facts["gaps"]):
        faults.append("the clock jumped")
    if facts["steering"] == Belief.UNCONFIRMED.value:
        faults.append("steering could not be checked against the car's turning")
    if faults or facts["warnings"]:
        return "; ".join(faults) or "in doubt, for the reason below", False
    return "sound once corrected" if facts["corrections"] else "sound", True


def _against_trivial(scores: list[Score]) -> tuple[str, bool]:
    """In words, and whether it won at every horizon. A win is beyond the 95 % interval."""
    horizons: dict[str, list[str]] = {WON: [], UNCLEAR: [], LOST: []}
    for entry in scores:
        paired = [PairedDifference(**entry["difference_degrees"][rival]) for rival in TRIVIAL]
        won, lost = all(each.lower for each in paired), any(each.higher for each in paired)
        if paired[0].low is not None:
            horizons[WON if won else LOST if lost else UNCLEAR].append(f"{entry['horizon']:g}")
    parts: list[str] = []
    for outcome, each in horizons.items():
        if each and len(each) == len(scores):
            everywhere = "any horizon" if outcome == UNCLEAR else "all horizons"
            return f"{outcome} at {everywhere}", outcome == WON
        if each:
            words = "no clear lead" if parts and outcome == UNCLEAR else outcome
            listed = " and ".join(filter(None, [", ".join(each[:-1]), each[-1]]))
            parts.append(f"{words} at {listed} s")
    return "; ".join(parts) or "too little driving to judge", False


def _interruption_warnings(log: SteeringLog, interruptions: list[Interruption]) -> list[str]:
    lines = []
    for kind in (WITHHELD, MISSING, JUMP):
        own = [each for each in interruptions if each.kind == kind]
        for start, end, _, reason in own[:LISTED]:
            when = f"at {start:.1f}" if kind == JUMP else f"{kind} from {start:.1f} to {end:.1f}"
            lines.append(f"{when} s into the drive: {reason}")
        if len(own) > LISTED:
            lines.append(f"{len(own) - LISTED} more such times, which summary.json lists")
    if suspect := log.suspect.sum():
        lines.append(
            f"{suspect * PERIOD:.1f} s came before a fault was noticed, and are not scored"
        )
    return lines
