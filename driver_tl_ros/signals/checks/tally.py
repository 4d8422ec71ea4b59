"""The verdicts of a whole recording, summed up."""

from __future__ import annotations

import re
from collections import Counter

from driver_tl_ros.samples import RATE
from driver_tl_ros.signals.checks.verdict import Verdict

MIN_SHARE = 0.15  # of the rejected ticks that must name a setting for it to be the remedy
_FIGURES = re.compile(r"[-+]?[\d.]+")


class Tally:
    def __init__(self) -> None:
        self.ticks = self.confirmed = self.rejected = 0
        self.findings: dict[str, None] = {}
        self._faults: Counter[Verdict] = Counter()

    def add(self, verdict: Verdict) -> None:
        self.ticks += 1
        self.confirmed += verdict.confirmed
        self.findings |= dict.fromkeys(verdict.findings)
        if verdict.rejected:
            self.rejected += 1
            self._faults[Verdict(*verdict[:4])] += 1

    def faults(self) -> list[tuple[Verdict, int]]:
        """The commonest verdict of each kind of fault, and the kind's ticks; the most first."""
        kinds: dict[object, tuple[Verdict, int]] = {}
        for verdict, ticks in self._faults.most_common():
            kind = tuple(name for name, _ in verdict.remedy) or _FIGURES.sub("", verdict.reason)
            first, before = kinds.get(kind, (verdict, 0))
            kinds[kind] = first, before + ticks
        return sorted(kinds.values(), key=lambda item: -item[1])

    def remedy(self) -> Verdict | None:
        """A setting holds for the whole recording, so it must mend more than it would spoil."""
        least = max(self.confirmed, MIN_SHARE * self.rejected)
        return next((each for each, ticks in self.faults() if each.remedy and ticks > least), None)

    def notes(self) -> list[str]:
        """One line on each kind of fault. Advice that would spoil the rest is left out."""
        remedy = self.remedy()
        withheld = [
            f"withheld for {ticks / RATE:.1f} s of {self.ticks / RATE:.1f} s: "
            + (verdict.message if verdict == remedy else verdict.reason)
            for verdict, ticks in self.faults()
        ]
        return [*withheld, *list(self.findings)[-1:]]
