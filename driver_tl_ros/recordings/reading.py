"""A recording of any kind as a stream of samples."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.reader import BagReader, BagTransforms
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.can_logs import CanLog, CanReader
from driver_tl_ros.recordings.column_reader import ColumnReader
from driver_tl_ros.recordings.kinds import Log, open_log
from driver_tl_ros.samples import Objects, Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.catalog import CAN, NAVIGATION_PARTS
from driver_tl_ros.signals.roles import NO_TOPIC, ROLES, Assignment

# What must give samples if it is chosen, and their role. Without its automation signal, a machine's
# steering would be learnt as the driver's.
NEEDED = {
    "steering": "steering",
    **dict.fromkeys(("navigation", "imu", "speed"), "navigation"),
    "automation": "automation",
}


class Recording:
    """The path `demo` is the built-in drive. Only what `roles` need is ever decoded.

    One with objects may lack steering. A `partial` one, of several files, may lack any role.
    """

    def __init__(
        self,
        path: Path | str | Log,
        inputs: Inputs,
        roles: Collection[str] = ROLES,
        partial: bool = False,
    ) -> None:
        self.log = log = open_log(path, inputs) if isinstance(path, Path | str) else path
        self.path, self.simulated = log.path, False
        self._reader: BagReader | CanReader | ColumnReader
        if isinstance(log, Bag):
            self._reader = BagReader(log, inputs, roles)
            self.simulated = str(log.custom_data.get("simulated")).lower() == "true"
        elif isinstance(log, CanLog):
            self._reader = CanReader(log, inputs, roles)
        else:
            self._reader = ColumnReader(log, inputs, roles)
        self.assignment = assignment = self._reader.assignment
        if "steering" in assignment.missing and self._is_traffic_only(inputs):
            why = assignment.missing.pop("steering")
            assignment.left_out["steering"] = f"{why}. Only trajectories are predicted"
        named = "automation" in roles and inputs.automation.named
        if named and "automation" not in assignment.chosen and not isinstance(log, Bag):
            assignment.missing["automation"] = (
                "it has no automation signal, though the settings name one: set automation.field "
                f"or .signals, or automation.topic:={NO_TOPIC} if only the driver steers"
            )
        if assignment.missing and not (partial and assignment.chosen):
            message = next(iter(assignment.missing.values()))
            raise UserError("; ".join([f"{self.path}: {message}", *log.losses()]))
        self.converter = Converter(assignment, self._reader.inputs)

    @property
    def start(self) -> float:
        """Seconds, by the recorder's clock. Unless it is a bag, the whole file is read for it."""
        return self._reader.span[0]

    @property
    def end(self) -> float:
        return self._reader.span[1]

    @property
    def notes(self) -> list[str]:
        """The topics chosen and any loss; after `samples`, also what was found and dropped."""
        problems = self.converter.problems()
        return [
            *self.assignment.notes,
            *self.log.losses(),
            *self.converter.findings(),
            *(problems.split(" | ") if problems else ()),
        ]

    @property
    def losses(self) -> list[str]:
        """After `samples`: a line for each part of the file or kind of message that was lost."""
        return [*self.log.losses(), *self.converter.losses()]

    @property
    def counts(self) -> tuple[int, int]:
        """After `samples`: the rows, frames or messages read, and how many of them were dropped."""
        if isinstance(self.log, Bag):
            read, dropped = sum(self.log.topics[name].count for name in self.assignment.topics), 0
        else:
            read, dropped = self.log.counts()
        return read, min(dropped + self.converter.dropped, read)

    def samples(self) -> Iterator[tuple[float, Sample]]:
        """The time of arrival and the sample, in recorded order. Each call starts afresh.

        It ends with a UserError if steering, navigation or automation gave no sample.
        """
        tree = BagTransforms(self.log) if isinstance(self.log, Bag) else None
        self.converter = Converter(self.assignment, self._reader.inputs, tree, lambda: self._on_car)
        chosen = self.assignment.chosen
        unheard = {NEEDED[part]: part for part in NEEDED if part in chosen}
        entries = self._reader.converted(self.converter)
        for entry in entries if unheard else ():
            unheard.pop(ROLE_OF[type(entry[1])], None)
            yield entry
            if not unheard:
                break
        yield from entries
        for role, part in unheard.items():
            signals = getattr(getattr(self._reader.inputs, part, None), "signals", ())
            absent = f"no frame carries {', '.join(signals)}; check {part}.signals"
            cause = self.converter.problems(role) or (absent if signals else "it is empty")
            text = f"{self.path}: {chosen[part].topic} gives no {role}: {cause}"
            raise UserError("; ".join([text, *self.log.losses()]))

    def _is_traffic_only(self, inputs: Inputs) -> bool:
        """Raw CAN frames may well hold the steering, so the user must say to go without."""
        if "objects" not in self.assignment.chosen or not isinstance(self.log, Bag):
            return False
        raw = any(topic.msgtype in CAN for topic in self.log.topics.values())
        return inputs.steering.topic.lower() == NO_TOPIC or not (raw or inputs.steering.named)

    @cached_property
    def _on_car(self) -> bool:
        """Whether the objects' unknown frame moves with the car: only then do any pass."""
        roles = ("navigation", *NAVIGATION_PARTS, "objects")
        chosen = {role: choice for role, choice in self.assignment.chosen.items() if role in roles}
        samples = self._reader.converted(Converter(Assignment(chosen), self._reader.inputs))
        return any(isinstance(sample, Objects) for _, sample in samples)
