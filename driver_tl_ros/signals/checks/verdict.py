"""What the check concludes about the signals at one tick, and over a whole recording."""

from __future__ import annotations

import math
import re
from collections import Counter
from enum import Enum
from typing import NamedTuple

from driver_tl_ros.samples import RATE

MIN_SHARE = 0.15  # of the rejected ticks that must name a setting for it to be the remedy
_FIGURES = re.compile(r"[-+]?[\d.]+")

Settings = tuple[tuple[str, float | str], ...]  # names and values, as `(("steering.sign", -1.0),)`


class Belief(Enum):
    CONFIRMED = "confirmed"  # steering agrees with how the car turns
    UNCONFIRMED = "unconfirmed"  # no fault is known, but neither are its sign and scale
    REJECTED = "rejected"  # publish nothing from this state


class Fault(NamedTuple):
    """What one part of the check has found. `Verdict` describes the fields."""

    reason: str
    blame: str = "steering"
    remedy: Settings = ()

    @property
    def settings(self) -> str:
        """The remedy, as it is typed."""
        return " ".join(
            f"{name}:={value if isinstance(value, str) else format(value, '.15g')}"
            for name, value in self.remedy
        )

    @property
    def message(self) -> str:
        return f"{self.reason}; set {self.settings}" if self.remedy else self.reason


class Verdict(NamedTuple):
    """A fault shows only some time after it begins, so learning must wait for `believed_until`.

    Keep a row once its outcome lies at or before that time, and drop every other waiting row at
    a rejection. It stalls while a fault cannot be ruled out, and is -inf until steering is first
    confirmed. With no yaw rate nothing can confirm steering, and it follows the self-checks alone.
    """

    belief: Belief = Belief.UNCONFIRMED
    reason: str = "waiting for a bend or a lane change to confirm the steering signal"
    blame: str = ""  # of a rejection: `steering`, `navigation`, or empty where it may be either
    remedy: Settings = ()  # only settings that are known to mend the fault
    believed_until: float = -math.inf  # data time
    suspect_from: float = -math.inf  # of a rejection: the earliest time at which its fault began
    findings: tuple[str, ...] = ()  # standing faults that do not stop predictions

    @property
    def rejected(self) -> bool:
        return self.belief is Belief.REJECTED

    @property
    def confirmed(self) -> bool:
        return self.belief is Belief.CONFIRMED

    @property
    def message(self) -> str:
        """The reason and the remedy, for the user."""
        return Fault(self.reason, self.blame, self.remedy).message


class Tally:
    """The verdicts of a whole recording, summed up."""

    def __init__(self) -> None:
        self.ticks = self.confirmed = self.rejected = 0
        self.findings: dict[str, None] = {}
        self._faults: Counter[Verdict] = Counter()

    def add(self, verdict: Verdict) -> None:
        self.ticks += 1
        self.confirmed += verdict.confirmed
        for finding in verdict.findings:
            self.findings[finding] = None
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
