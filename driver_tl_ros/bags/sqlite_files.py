"""rosbag2's sqlite3 files, whole or cut short.

rosbags refuses a truncated database, and ignores the write-ahead log that holds the last seconds
of a recording that was never closed.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from driver_tl_ros.bags.storage import Raw, Storage, Topic

LOSS = "is truncated or damaged, and what was recorded after its intact part is lost"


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
        ids = ",".join(str(key) for key, name in self._names.items() if name in topics)
        # The index of times is spread over the file, so it does not survive a cut.
        order = "id" if self.loss else "timestamp"
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({ids})"
        try:
            with closing(self._connect()) as database:
                for key, time, data in database.execute(f"{query} ORDER BY {order}"):
                    yield self._names[key], time, data
        except sqlite3.DatabaseError:
            self.loss = self.loss or LOSS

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
        try:
            for key, time in database.execute("SELECT topic_id, timestamp FROM messages"):
                if key in self._names:
                    self.topics[self._names[key]].count += 1
                    self.start, self.end = min(self.start, time), max(self.end, time)
        except (sqlite3.DatabaseError, TypeError):
            self.loss = LOSS
