"""rosbag2's sqlite3 files, whole or cut short.

rosbags refuses a truncated database, and ignores the write-ahead log that holds the last seconds
of a recording that was never closed.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from driver_tl_ros.recordings.bags.sqlite_pages import surviving_rows
from driver_tl_ros.recordings.bags.storage import TRUNCATED, Raw, Storage, Topic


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
