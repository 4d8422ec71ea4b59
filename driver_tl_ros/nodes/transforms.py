"""The car's TF, subscribed to only as far as a frame may need it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.nodes.base import BaseNode
from driver_tl_ros.nodes.subscriptions import Route, Subscriptions
from driver_tl_ros.recordings.bags.decoding import decoder
from driver_tl_ros.recordings.bags.storage import Topic
from driver_tl_ros.signals.frames.tree import TransformTree
from driver_tl_ros.signals.messages.catalog import TF, TF_STATIC, TF_TYPES


class LiveTransforms(TransformTree):
    """/tf_static is sent once and costs nothing, so it is there before the first look-up."""

    def __init__(self, node: BaseNode) -> None:
        super().__init__()
        self.problem = ""  # why TF that is needed cannot be read
        self._subscriptions = Subscriptions(node, reliable=False)
        self._needed: set[str] = set()
        self._open: list[str] = []

    def request(self, moving: bool, receive_time: float) -> None:
        self._needed.add(TF if moving else TF_STATIC)

    def search(self, graph: Mapping[str, str]) -> None:
        """`graph` gives the type of each topic that has a publisher."""
        msgtype = TF_TYPES[0]
        names = [name for name in sorted({TF_STATIC, *self._needed}) if graph.get(name) == msgtype]
        if set(names) <= set(self._open):
            return
        self._decode = decoder(TF, Topic(msgtype))
        routes = {Route(name, msgtype, latched=name == TF_STATIC) for name in names}
        receivers = {name: partial(self._receive, name == TF_STATIC) for name in names}
        try:
            self._subscriptions.change_to(routes, receivers)
            self._open = names
        except MissingPackageError as error:
            self.problem = f"TF is not read, because {error}" if self._needed else ""

    def _receive(self, static: bool, data: bytes) -> None:
        with suppress(Exception):  # decoders meet foreign bytes with errors of every kind
            self.add(self._decode(data), static)
