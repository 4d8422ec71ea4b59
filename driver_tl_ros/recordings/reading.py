"""A bag as a stream of samples."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import ZSTD_MAGIC, Bag
from driver_tl_ros.recordings.bags.decoding import decoder, unpack
from driver_tl_ros.recordings.bags.standard import ROLE_OF
from driver_tl_ros.recordings.bags.transforms import BagTransforms
from driver_tl_ros.samples import Objects, Sample
from driver_tl_ros.signals.conversion import Converter
from driver_tl_ros.signals.messages.catalog import DEFAULTS, PARTS
from driver_tl_ros.signals.messages.fields import Rejected
from driver_tl_ros.signals.roles import REQUIRED, ROLES, Assignment, assign

MAX_MESSAGE_BYTES = 8 << 20  # several times what the most objects allowed take
UNDECODABLE = Rejected(
    "it cannot be decoded", "it is damaged, or `definitions` holds another version of its type"
)


class Recording:
    """The path `demo` is the built-in drive. Only the topics of `roles` are ever decoded."""

    def __init__(
        self, path: Path | str | Bag, inputs: Inputs, roles: Collection[str] = ROLES
    ) -> None:
        self.bag = path if isinstance(path, Bag) else Bag(path)
        self.path, self.start, self.end = self.bag.path, self.bag.start, self.bag.end
        self.simulated = str(self.bag.custom_data.get("simulated")).lower() == "true"
        self._inputs = inputs
        topics = {name: topic.msgtype for name, topic in self.bag.topics.items() if topic.count}
        self.assignment = assign(topics, inputs, roles)
        for role, message in self.assignment.missing.items():
            # Under the settings of a player, the optional topics are named but need not exist.
            if role in REQUIRED or not _is_default(role, inputs):
                raise UserError("; ".join([f"{self.path}: {message}", *self.bag.losses()]))
        self._decoders = {}
        for role, choice in list(self.assignment.chosen.items()):
            topic = self.bag.topics[choice.topic]
            try:
                self._decoders[choice.topic] = decoder(choice.topic, topic, inputs.definitions)
            except UserError as error:
                if role not in ("objects", "indicator", "road") or getattr(inputs, role).topic:
                    raise
                del self.assignment.chosen[role]
                self.assignment.left_out[role] = str(error)
        self.converter = Converter(self.assignment, inputs)

    @property
    def notes(self) -> list[str]:
        """The topics chosen and any loss; after `samples`, also what was found and dropped."""
        problems = self.converter.problems()
        return [
            *self.assignment.notes,
            *self.bag.losses(),
            *self.converter.findings(),
            *(problems.split(" | ") if problems else ()),
        ]

    def samples(self) -> Iterator[tuple[float, Sample]]:
        """The time of arrival and the sample, in recorded order. Each call starts afresh.

        It ends with a UserError if steering, navigation or automation gave no sample.
        """
        tree, kinds = BagTransforms(self.bag), set()
        self.converter = Converter(self.assignment, self._inputs, tree, lambda: self._on_car)
        for entry in self._converted(self.converter):
            kinds.add(type(entry[1]))
            yield entry
        self._require({ROLE_OF[kind] for kind in kinds})

    @cached_property
    def _on_car(self) -> bool:
        """Whether the objects' unknown frame moves with the car: only then do any pass."""
        roles = ("navigation", *PARTS, "objects")
        chosen = {role: choice for role, choice in self.assignment.chosen.items() if role in roles}
        samples = self._converted(Converter(Assignment(chosen), self._inputs))
        return any(isinstance(sample, Objects) for _, sample in samples)

    def _converted(self, converter: Converter) -> Iterator[tuple[float, Sample]]:
        routes = {
            name: (
                converter.prefilter(name, self.bag.topics[name].encoding == "ros1"),
                self._decoders[name],
                handler,
            )
            for name, handler in converter.handlers.items()
        }
        for name, nanoseconds, data in self.bag.messages(routes):
            wanted, decode, handler = routes[name]
            received = nanoseconds / 1e9
            try:
                if data[:4] == ZSTD_MAGIC:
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

    def _require(self, heard: set[str]) -> None:
        for part, choice in self.assignment.chosen.items():
            role = "navigation" if part == "imu" else part
            # Without its automation signal, a machine's steering would be learnt as the driver's.
            if role not in heard and role in (*REQUIRED, "automation"):
                signals = getattr(getattr(self._inputs, role), "signals", ())
                absent = f"no frame carries {', '.join(signals)}; check {role}.signals"
                cause = self.converter.problems(role) or (absent if signals else "it is empty")
                raise UserError(f"{self.path}: {choice.topic} gives no {role}: {cause}")


def _is_default(role: str, inputs: Inputs) -> bool:
    return getattr(inputs, role).topic == DEFAULTS[role][0]
