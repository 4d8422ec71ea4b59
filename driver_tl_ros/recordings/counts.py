"""How many rows or frames of a file were read, and how many were dropped."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from driver_tl_ros.errors import UserError

LARGE_SHARE = 0.1  # of a file; a larger loss is an error
FEW = 10  # drops, such as a footer's lines, which are never a large loss


class Count(NamedTuple):
    what: str  # in the plural, as `rows`
    read: int  # with the dropped ones
    dropped: int = 0
    why: str = ""

    @property
    def text(self) -> str:
        if not self.read:
            return f"there are no {self.what}: {self.why}"
        return f"{self.dropped} of {self.read} {self.what} are dropped: {self.why}"

    def plus(self, read: int, dropped: int = 0, why: str = "") -> Count:
        """The first reason is kept."""
        return Count(self.what, self.read + read, self.dropped + dropped, self.why or why)


class CountedFile:
    """The counts are those of the last reading that reached the end of the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._counts: dict[str, Count] = {}

    def counts(self) -> tuple[int, int]:
        """The rows or frames that were read, and those that were dropped, wholly or in part."""
        read = max((each.read for each in self._counts.values()), default=0)
        return read, min(sum(each.dropped for each in self._counts.values()), read)

    def losses(self) -> list[str]:
        return [f"{self.path.name}: {each.text}" for each in self._counts.values() if each.why]

    def refuse_large_loss(self, what: str) -> None:
        count = self._counts.get(what)
        if count and count.dropped > max(FEW, LARGE_SHARE * count.read):
            raise UserError(f"{self.path}: too much is lost; {count.text}")

    def _record(self, *counts: Count) -> None:
        self._counts.update((each.what, each) for each in counts)
