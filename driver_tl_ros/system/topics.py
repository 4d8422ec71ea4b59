"""The names that the nodes share: those of their outputs, and the following."""

import re

from driver_tl_ros.adas.topics import *  # noqa: F403
from driver_tl_ros.adas.topics import NAMESPACE
from driver_tl_ros.errors import UserError

MARKERS = f"{NAMESPACE}/markers"
JOINED_ODOMETRY = f"{NAMESPACE}/navigation/odometry"
SEQUENCE = f"{NAMESPACE}/player/sequence"
ACKNOWLEDGED = f"{NAMESPACE}/player/acknowledged"
HEARTBEATS = f"{NAMESPACE}/_heartbeats"  # hidden, and followed by a node's name
DIAGNOSTICS = "/diagnostics"

# In the folder that the nodes of one run share:
STEERING_LOG = "steering.npz"
FUTURES_LOG = "futures.npz"
TRAFFIC_LOG = "traffic.json"
CHOICES_BYTES = 4096  # a choices file is rewritten in place, so that a full disk does not matter


def full_namespace(given: str) -> str:
    """The nodes' namespace below the one that a user gives."""
    if not re.fullmatch(r"/?([A-Za-z]\w*(/|$))*", given, re.ASCII):
        raise UserError(f"a namespace is a name such as car1 or /fleet/car1, not {given!r}")
    return f"/{given.strip('/')}".rstrip("/") + NAMESPACE


def relative(topic: str) -> str:
    """One of our own topics without NAMESPACE, so that it moves with the nodes; others as given."""
    return topic.removeprefix(f"{NAMESPACE}/")


def diagnostics_prefix(namespace: str) -> str:
    """What the name of each status begins with, as `driver_tl: `."""
    return f"{namespace.lstrip('/')}: "


def choices_file(node: str) -> str:
    return f"{node}.choices.json"
