"""What the check concludes about the signals at one tick."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple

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
