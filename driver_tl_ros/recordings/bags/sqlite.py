"""rosbag2's sqlite3 files, whole or cut short.

rosbags refuses a truncated database, and ignores the write-ahead log that holds the last seconds
of a recording that was never closed.
"""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from driver_tl_ros.recordings.bags.storage import TRUNCATED, Raw, Storage, Topic

Row = tuple[int, int, bytes]  # topic id, timestamp, data

TABLE_LEAF = 13
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by type; 8 and 9 are 0 and 1
DAMAGE = (LookupError, ValueError, struct.error)


class SqliteFile(Storage):
    magic = b"SQLite format 3\0"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._names: dict[int, str] = {}
        try:
            with closing(self._connect()) as database:
                self._list_topics(database)
                self._count(database)
        except sqlite3.DatabaseError as error:
            self.loss = f"cannot be read as a bag ({error})"

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        names = {key: name for key, name in self._names.items() if name in topics}
        last = -1
        if not self.loss:
            query = (
                "SELECT topic_id, timestamp, data FROM messages "
                f"WHERE topic_id IN ({','.join('?' * len(names))}) ORDER BY timestamp"
            )
            with suppress(sqlite3.DatabaseError), closing(self._connect()) as database:
                for key, last, data in database.execute(query, list(names)):
                    yield names[key], last, data
                return
            self.loss = TRUNCATED
        for key, time, data in surviving_rows(self.path):
            if time > last and key in names:
                yield names[key], time, data

    def _connect(self) -> sqlite3.Connection:
        logged = self.path.with_name(f"{self.path.name}-wal").exists()
        uri = f"{self.path.absolute().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        # This lets a file open that is shorter than its header says. It stays read-only.
        database.execute("PRAGMA writable_schema = ON")
        return database

    def _list_topics(self, database: sqlite3.Connection) -> None:
        definitions = {}
        with suppress(sqlite3.DatabaseError):  # the table came with Iron
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(database.execute(query))
        query = "SELECT id, name, type, serialization_format FROM topics"
        for key, name, msgtype, encoding in database.execute(query):
            self._names[key] = name
            self.topics[name] = Topic(msgtype, 0, definitions.get(msgtype, ""), encoding)

    def _count(self, database: sqlite3.Connection) -> None:
        groups: Iterable[tuple[int, int, int, int]]
        try:
            groups = database.execute(
                "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY 1"
            ).fetchall()
            # SQLite fills a last page that is cut short with zeros, and says nothing.
            if self.path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError
        except sqlite3.DatabaseError:
            self.loss = TRUNCATED
            groups = ((key, 1, time, time) for key, time, _ in surviving_rows(self.path))
        for key, count, first, last in groups:
            if key in self._names:
                self.topics[self._names[key]].count += count
                self.start, self.end = min(self.start, first), max(self.end, last)


def surviving_rows(path: Path) -> Iterator[Row]:
    """The messages on the surviving pages of a damaged file, in the order of their writing.

    SQLite reaches rows only through inner pages, which it writes after the rows that they list, so
    a cut can hide megabytes that are still there. Python has no binding of its recovery extension.
    The layout is that of https://www.sqlite.org/fileformat.html.
    """
    with path.open("rb") as file:
        size = int.from_bytes(file.read(18)[16:], "big")
        size = 65536 if size == 1 else size
        leaves = []
        for number in range(2, path.stat().st_size // size + 1):
            with suppress(*DAMAGE):
                if (page := _page(file, number, size))[0] == TABLE_LEAF:
                    length, position = _varint(page, _cells(page)[0])
                    if length:  # pages fill from their end, which is zeros if the write was cut
                        leaves.append((_varint(page, position)[0], number))
        for _, number in sorted(leaves):
            page = _page(file, number, size)
            for cell in _cells(page):
                with suppress(*DAMAGE):  # also the rows of other tables
                    yield _row(_payload(file, page, cell))


def _page(file: BinaryIO, number: int, size: int) -> bytes:
    file.seek(max(number - 1, 0) * size)
    page = file.read(size)
    if number < 2 or len(page) < size:
        raise ValueError("no such page")
    return page


def _cells(page: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    value = 0
    while True:
        byte, position = data[position], position + 1
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value, position


def _payload(file: BinaryIO, page: bytes, cell: int) -> bytes:
    size = len(page)
    length, start = _varint(page, cell)
    _, start = _varint(page, start)
    if length <= size - 35:
        return page[start : start + length]
    least = (size - 12) * 32 // 255 - 23
    local = least + (length - least) % (size - 4)
    end = start + (local if local <= size - 35 else least)
    payload, link, seen = bytearray(page[start:end]), page[end : end + 4], set()
    while len(payload) < length and link not in seen:
        seen.add(link)
        overflow = _page(file, int.from_bytes(link, "big"), size)
        link = overflow[:4]
        payload += overflow[4:]
    return bytes(payload[:length])


def _row(payload: bytes) -> Row:
    """A record of the columns id (stored as NULL), topic_id, timestamp and data."""
    start, key, *integers = payload[:4]
    blob, end = _varint(payload, 4)
    values = []
    for kind in integers:
        end_of_value = start + INTEGER_BYTES[kind]
        values.append(1 if kind == 9 else int.from_bytes(payload[start:end_of_value], "big"))
        start = end_of_value
    if key or end != payload[0] or blob != 12 + 2 * (len(payload) - start):
        raise ValueError("not a message")
    return values[0], values[1], payload[start:]
