"""Several files of one drive as one stream of samples, on the first one's clock."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from operator import itemgetter

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.clock_matching import ClockMatch, Motions, match
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.messages.catalog import NAVIGATION_PARTS

FIRST_DATE = 1e9  # s; smaller times count from a logger's start
LATENCY = 0.2  # s by which two sensors on one clock may differ
SEAM = 1.0  # s by which a file may overlap the one that it continues


class DriveFile:
    """One recording, the roles that it gives to the drive, and how its clock is moved."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.name = recording, recording.path.name
        self.motions = Motions(sample for _, sample in recording.samples())
        chosen = recording.assignment.chosen
        self.roles = {"navigation" if role in NAVIGATION_PARTS else role for role in chosen}
        # A measured position is better than a reckoned one, and that is better than speed alone.
        self.rank = (
            2 if "speed" not in chosen or "position" in chosen else int("yaw_rate" in chosen)
        )
        self.clock, self.basis = ClockMatch(0.0), "the reference"

    def overlaps(self, other: DriveFile) -> bool:
        starts, ends = zip(
            *(
                (f.motions.start + f.clock.offset, f.motions.end + f.clock.offset)
                for f in (self, other)
            ),
            strict=True,
        )
        return bool(min(ends) - max(starts) > SEAM)

    def place(self, placed: Sequence[DriveFile]) -> None:
        """Match the clock to that of any file that has its own already."""
        dated = [f for f in placed if min(f.motions.end, self.motions.end) > FIRST_DATE]
        for other in dated:
            self.clock = other.clock
            if (
                type(other.recording.log) is type(self.recording.log)
                and other.roles == self.roles
                and not self.overlaps(other)
            ):
                self.basis = f"it continues {other.name}"
                return
        for other in placed:
            if found := match(self.motions, other.motions):
                if other in dated and abs(found.offset) < LATENCY and abs(found.drift) < 1e-5:
                    self.clock, self.basis = other.clock, f"it is on the clock of {other.name}"
                else:
                    further = other.clock.shift(found.at + found.offset)
                    self.clock = found._replace(
                        offset=found.offset + further, drift=found.drift + other.clock.drift
                    )
                    fit = f"correlates at {found.correlation:.2f}"
                    self.basis = f"its {found.signal} {fit} with {other.name}"
                return
        for other in dated:
            self.clock = other.clock
            if self.overlaps(other):
                self.basis = f"NOT checked, since it shares no clear motion with {other.name}"
                return
        raise UserError(
            f"{self.name} shares no clear change of speed or turning with {placed[0].name}, so "
            "their clocks cannot be matched: check that it is the same drive, or give --offset"
        )

    def samples(self, lead: float) -> Iterator[tuple[float, Sample]]:
        for received, sample in self.recording.samples():
            if ROLE_OF[type(sample)] in self.roles:
                shift = lead + self.clock.shift(sample.time)
                # Stamps are what is matched, and a bag's recorder may have had another clock.
                late = received - sample.time if 0 <= received - sample.time < SEAM else 0.0
                yield sample.time + shift + late, sample._replace(time=sample.time + shift)


def arrange(recordings: Sequence[Recording], offsets: Sequence[float]) -> list[DriveFile]:
    """`offsets`, if given, are the seconds to add to each file after the first.

    Where files overlap, each role comes from the first that has it, and navigation from the best.
    """
    files = list(map(DriveFile, recordings))
    for index, file in enumerate(files[1:], 1):
        if offsets:
            file.clock, file.basis = ClockMatch(offsets[index - 1]), "as --offset says"
        else:
            file.place(files[:index])
    for role in ROLE_OF.values():
        givers = [file for file in files if role in file.roles]
        if role == "navigation":
            givers.sort(key=lambda file: -file.rank)
        for index, file in enumerate(givers):
            if any(role in other.roles and file.overlaps(other) for other in givers[:index]):
                file.roles.remove(role)
    return files


def merged_samples(files: Sequence[DriveFile]) -> Iterator[tuple[float, Sample]]:
    """A bag has no negative times, so a drive with some begins whole seconds later."""
    start = min(file.motions.start + file.clock.shift(file.motions.start) for file in files)
    lead = max(-math.floor(start), 0)
    return heapq.merge(*(file.samples(lead) for file in files), key=itemgetter(0))
