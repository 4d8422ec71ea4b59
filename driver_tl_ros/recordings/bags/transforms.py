"""A bag's TF, read only once a frame needs it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.decoding import decoder, unpack
from driver_tl_ros.signals.frames.tree import TransformTree
from driver_tl_ros.signals.messages.catalog import TF, TF_STATIC, TF_TYPES

# Seconds by which /tf is read ahead of the message in hand, for the transform after its stamp.
READ_AHEAD = 0.5


class BagTransforms(TransformTree):
    """/tf_static is read whole, since a recorder may write it after the messages that need it."""

    def __init__(self, bag: Bag) -> None:
        super().__init__()
        self._static, self._moving = self._read(bag, TF_STATIC), self._read(bag, TF)
        self._following, self._reached = False, -math.inf

    def request(self, moving: bool, receive_time: float) -> None:
        for _ in self._static:
            pass
        self._following |= moving
        while self._following and self._reached < receive_time + READ_AHEAD:
            self._reached = next(self._moving, math.inf)

    def _read(self, bag: Bag, name: str) -> Iterator[float]:
        """Adds one message at each step, and gives its time of arrival."""
        topic = bag.topics.get(name)
        if topic is None or topic.msgtype not in TF_TYPES:
            return
        try:
            decode = decoder(name, topic)
        except UserError:
            return
        for _, nanoseconds, data in islice(bag.messages([name]), topic.count):
            with suppress(Exception):  # decoders meet damaged bytes with errors of every kind
                message = decode(unpack(data))
                self.add(message, static=name == TF_STATIC)
            yield nanoseconds / 1e9
