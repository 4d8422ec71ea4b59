"""What the settings of every input share."""

from dataclasses import dataclass

from driver_tl_ros.parameters.schema import setting


@dataclass(frozen=True)
class Stream:
    topic: str = setting(
        "", "Topic to read. Empty: the default topic, or the only one that fits. `none`: no topic."
    )
    stamp: str = setting(
        "header",
        "Which time a message has: its own stamp, or when it arrived. A type without a stamp "
        "always takes the second.",
        choices=("header", "receive"),
    )
    time_offset: float = setting(0.0, "Seconds added to every stamp.", limits=(-4e9, 4e9))


@dataclass(frozen=True)
class Signal(Stream):
    """A stream of one number, which may lie in any message or in CAN frames."""

    field: str = setting(
        "", "Path of the value in any message type, such as `axes[0].angle`; or a table's column."
    )
    signals: tuple[str, ...] = setting((), "CAN signals, each as `MESSAGE.SIGNAL`; summed.")
    dbc: str = setting("", "DBC file of the CAN signals. Empty: the one in `steering.dbc`.")

    @property
    def named(self) -> bool:
        return self.topic.lower() != "none" and bool(self.topic or self.field or self.signals)
