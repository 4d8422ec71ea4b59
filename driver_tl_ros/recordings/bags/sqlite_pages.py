"""The messages on the surviving pages of a damaged sqlite3 file.

SQLite reaches rows only through inner pages, which it writes after the rows that they list, so a
cut can hide megabytes that are still there. Python has no binding of its recovery extension. The
layout is that of https://www.sqlite.org/fileformat.html.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

Row = tuple[int, int, bytes]  # topic id, timestamp, data

TABLE_LEAF = 13
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by type; 8 and 9 are 0 and 1
DAMAGE = (LookupError, ValueError, struct.error)


def surviving_rows(path: Path) -> Iterator[Row]:
    """In the order in which they were written."""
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
