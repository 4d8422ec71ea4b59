"""Replayed steering must never reach a real car's network."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from contextlib import ExitStack

from driver_tl_ros.errors import UserError

OWN_DOMAINS = range(87, 102)  # the highest that are safe on Linux, and far from the usual ones
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Each of these can name peers or interfaces beyond this machine.
REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    *PROFILE_VARIABLES,
    "FASTDDS_ENVIRONMENT_FILE",
    "CYCLONEDDS_URI",
)


def isolate(
    environment: Mapping[str, str], claims: ExitStack
) -> tuple[dict[str, str], dict[str, str]]:
    """The environment for a replay, and the part of it that another terminal needs to listen in."""
    needed = {
        "ROS_DOMAIN_ID": environment.get("ROS_DOMAIN_ID") or str(_claim_domain(claims)),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    }
    if environment.get("ROS_DISTRO") == "humble":  # which predates the discovery range
        needed["ROS_LOCALHOST_ONLY"] = "1"
    kept = {name: value for name, value in environment.items() if name not in REACHING_OUT}
    kept["SKIP_DEFAULT_XML_FILE"] = "1"  # Fast DDS would read a profile in the working folder
    return kept | needed, needed


def _claim_domain(claims: ExitStack) -> int:
    """The first domain that no other replay holds. The kernel frees it when this process ends."""
    claim = claims.enter_context(socket.socket(socket.AF_UNIX))
    for domain in OWN_DOMAINS:
        try:
            claim.bind(f"\0driver_tl_ros/domain/{domain}")
        except OSError:
            continue
        return domain
    raise UserError(f"{len(OWN_DOMAINS)} replays are running already: choose a ROS_DOMAIN_ID")
