"""A bag in any form: a folder or a file, split, compressed or damaged, ROS 1 or ROS 2."""

from __future__ import annotations

import heapq
import itertools
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import yaml
import zstandard

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.sqlite import SqliteFile
from driver_tl_ros.recordings.bags.storage import (
    ZSTD_MAGIC,
    McapFile,
    McapSalvage,
    Raw,
    Ros1File,
    Ros1Salvage,
    Storage,
    Topic,
)

DEMO = Path(__file__).parents[2] / "data" / "demo"
FILE_NAME = re.compile(r"([^.].*)\.(mcap|db3|bag)(\.zstd|\.active)?")
LONGEST = 30 * 86_400.0  # s that one recording may last
MAGICS = (McapSalvage.magic, Ros1Salvage.magic, SqliteFile.magic)


class Bag:
    def __init__(self, path: Path | str) -> None:
        self.path = DEMO if str(path) == "demo" else Path(path).expanduser()
        if not self.path.exists():
            raise UserError(f"there is no bag at {self.path}")
        if self.path.name == "metadata.yaml":
            self.path = self.path.parent
        self.custom_data: dict[str, str] = {}
        self._absent: list[str] = []
        opened = [(path.name, self._open(path)) for path in self._paths()]
        self._files = sorted(opened, key=lambda entry: entry[1].start)
        self.topics: dict[str, Topic] = {}
        for _, file in self._files:
            for name, topic in file.topics.items():
                self.topics.setdefault(name, replace(topic, count=0)).count += topic.count
        if not any(topic.count for topic in self.topics.values()):
            raise UserError("; ".join([f"{self.path} holds no messages", *self.losses()]))
        self.start = self._files[0][1].start * 1e-9  # seconds, by the recorder's clock
        self.end = max(file.end for _, file in self._files) * 1e-9
        if self.start <= (earliest := max(self.end - LONGEST, 0.0)):
            # A recorder logs at time zero, or in 1970, until its clock is set.
            times = (time * 1e-9 for _, time, _ in self.messages(self.topics))
            self.start = next((time for time in times if time > earliest), self.start)

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        """The serialized messages of some topics, by time of arrival."""
        files = [file for _, file in self._files if any(name in file.topics for name in topics)]
        streams = [file.messages(topics) for file in files]
        if any(later.start < file.end - 10**9 for file, later in itertools.pairwise(files)):
            return heapq.merge(*streams, key=itemgetter(1))  # recorded side by side
        return itertools.chain(*streams)

    def losses(self) -> list[str]:
        """One line for each file that is missing or damaged."""
        lines = [f"{name} is missing, so its part of the drive is lost" for name in self._absent]
        for name, file in self._files:
            if file.loss:
                kept = f" ({(file.end - file.start) * 1e-9:.1f} s are read)" if file.end else ""
                lines.append(f"{name} {file.loss}{kept}")
        return lines

    def _paths(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        found = {p.name: p for p in sorted(self.path.iterdir()) if FILE_NAME.fullmatch(p.name)}
        # A recorder that was stopped while compressing leaves both forms of a file.
        paths = [p for p in found.values() if p.is_file() and p.stem not in found]
        listed = self._read_metadata()
        present = {name.removesuffix(".zstd") for name in found}
        self._absent = [name for name in listed if name not in present]
        if not paths:
            inner = next((p.parent for p in self.path.glob("*/metadata.yaml")), None)
            hint = f"; name one bag, such as {inner}" if inner else ""
            raise UserError(f"{self.path} is not a bag: it has no .mcap, .db3 or .bag file{hint}")
        recordings = {series(name) for name in listed if name in present}
        paths = [path for path in paths if not recordings or series(path.name) in recordings]
        if not recordings and len({series(path.name) for path in paths}) > 1:
            names = ", ".join(path.name for path in paths[:5])
            raise UserError(f"{self.path} holds several recordings ({names}); name one of them")
        return paths

    def _read_metadata(self) -> list[str]:
        """The files that metadata.yaml lists. They hold all that is needed, so it may be absent."""
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            text = (self.path / "metadata.yaml").read_bytes()
            metadata = yaml.safe_load(text)["rosbag2_bagfile_information"]
            names = [Path(name).name for name in metadata["relative_file_paths"]]
            self.custom_data = dict(metadata.get("custom_data") or {})
            return [name.removesuffix(".zstd") for name in names]
        return []

    def _open(self, path: Path) -> Storage:
        with path.open("rb") as file:
            start = file.read(16)
        if start.startswith(ZSTD_MAGIC) and path.suffix == ".zstd":
            return self._open(self._unpack(path))
        if start.startswith(McapSalvage.magic):
            return McapFile(path)
        if start.startswith(Ros1Salvage.magic):
            return Ros1File(path)
        if start == SqliteFile.magic:
            return SqliteFile(path)
        if path == self.path:
            cause = "it is not an MCAP, sqlite3 or ROS 1 file" if start else "it is empty"
            raise UserError(f"{path} is not a bag: {cause}")
        unreadable = Storage(path)  # the last file of a split bag may never have been written
        unreadable.loss = "is empty or damaged, so its part of the drive is lost"
        return unreadable

    def _unpack(self, path: Path) -> Path:
        """A file compressed as a whole has no random access, so it is unpacked while in use."""
        folder = Path(tempfile.mkdtemp(prefix="driver_tl_bag_"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        target = folder / path.stem
        with path.open("rb") as source, target.open("wb") as sink, suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(source, sink)
        return target


def series(name: str) -> str:
    """What the files of one split recording share: their name, less the number and ROS 1's date."""
    stem = FILE_NAME.sub(r"\1", name)
    return re.sub(r"(_?\d{4}(-\d\d){5})?_\d+$", "", stem)
