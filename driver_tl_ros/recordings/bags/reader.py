"""A bag's topics and transforms, decoded for a converter."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.bags.decoding import decoder, unpack
from driver_tl_ros.samples import Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.catalog import DEFAULTS, TF, TF_STATIC, TF_TYPES
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.roles import REQUIRED, assign
from driver_tl_ros.signals.transforms import TransformTree

MAX_MESSAGE_BYTES = 8 << 20  # several times what the most objects allowed take
# Seconds by which /tf is read ahead of the message in hand, for the transform after its stamp.
READ_AHEAD = 0.5
UNDECODABLE = Rejected(
    "it cannot be decoded", "it is damaged, or `definitions` holds another version of its type"
)


class BagReader:
    def __init__(self, bag: Bag, inputs: Inputs, roles: Collection[str]) -> None:
        self._bag, self.inputs, self.span = bag, inputs, (bag.start, bag.end)
        topics = {name: topic.msgtype for name, topic in bag.topics.items() if topic.count}
        self.assignment = assignment = assign(topics, inputs, roles)
        for role in assignment.missing.keys() - REQUIRED:
            # Under the settings of a player, the optional topics are named but need not exist.
            if getattr(inputs, role).topic == DEFAULTS[role][0]:
                del assignment.missing[role]
        self._decoders = {}
        for role, choice in list(assignment.chosen.items()):
            topic = bag.topics[choice.topic]
            try:
                self._decoders[choice.topic] = decoder(choice.topic, topic, inputs.definitions)
            except UserError as error:
                if role not in ("objects", "indicator", "road") or getattr(inputs, role).topic:
                    raise
                del assignment.chosen[role]
                assignment.left_out[role] = str(error)

    def converted(self, converter: Converter) -> Iterator[tuple[float, Sample]]:
        routes = {
            name: (
                converter.prefilter(name, self._bag.topics[name].encoding == "ros1"),
                self._decoders[name],
                handler,
            )
            for name, handler in converter.handlers.items()
        }
        for name, nanoseconds, data in self._bag.messages(routes):
            wanted, decode, handler = routes[name]
            received = nanoseconds / 1e9
            try:
                data = unpack(data)
                if wanted and not wanted(data):
                    continue
                if len(data) > MAX_MESSAGE_BYTES:
                    raise Rejected(f"it is larger than {MAX_MESSAGE_BYTES >> 20} MB")
                message = decode(data)
            except Exception as error:  # decoders meet damaged bytes with errors of every kind
                converter.reject(name, received, error if type(error) is Rejected else UNDECODABLE)
                continue
            for sample in handler(message, received):
                yield received, sample


class BagTransforms(TransformTree):
    """A bag's TF, read only once a frame needs it.

    /tf_static is read whole, since a recorder may write it after the messages that need it.
    """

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
