"""One file of a bag, whatever its format."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

Raw = tuple[str, int, bytes]  # topic, time of arrival in nanoseconds, serialized message

TRUNCATED = "is truncated or damaged, and all but its intact part is lost"


@dataclass
class Topic:
    msgtype: str
    count: int = 0
    definition: str = ""  # as .msg or IDL text; empty where the bag has none
    encoding: str = "cdr"  # or ros1


class Storage:
    """Opening a file lists its topics. No file stays open between readings."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.start, self.end = 2**63, 0  # nanoseconds
        self.loss = ""  # what is missing from a damaged file; reading may find more

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        raise NotImplementedError
