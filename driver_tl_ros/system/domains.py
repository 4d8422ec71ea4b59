"""Which ROS domain a run takes, and that no other run on this machine has it already."""

from __future__ import annotations

import socket
import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from driver_tl_ros.errors import UserError

REPLAY_DOMAINS = range(87, 102)  # the highest that are safe on Linux, and far from the usual ones
MAX_DOMAIN = 232
FIRST_PORT, PORTS_PER_DOMAIN = 7400, 250  # of DDS


def shell_domain(environment: Mapping[str, str]) -> int:
    text = environment.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal():
        raise UserError(f"ROS_DOMAIN_ID must be a whole number, not {text!r}")
    return int(text)


def claim_domain(domain: int, namespace: str, claims: ExitStack) -> int:
    if not 0 <= domain <= MAX_DOMAIN:
        raise UserError(f"domain must be from 0 to {MAX_DOMAIN}, not {domain}")
    if not _claim(domain, namespace, claims):
        raise UserError(
            f"the nodes are running already, in {namespace} of ROS domain {domain}, so this launch "
            "stops. End the other, or give this one another domain or namespace"
        )
    return domain


def claim_free_domain(environment: Mapping[str, str], namespace: str, claims: ExitStack) -> int:
    """For a replay: not the shell's, which may be the car's, nor one in which anything runs."""
    taken = domains_in_use() | {shell_domain(environment)}
    for domain in REPLAY_DOMAINS:
        if domain not in taken and _claim(domain, namespace, claims):
            return domain
    raise UserError(
        f"the ROS domains {REPLAY_DOMAINS[0]} to {REPLAY_DOMAINS[-1]} are all in use: "
        "choose one for the replay with domain:=N or --domain N"
    )


def domains_in_use() -> set[int]:
    """By the UDP ports that are open on this machine."""
    tables = [path.read_text() for path in Path("/proc/net").glob("udp*")]
    rows = [row for table in tables for row in table.splitlines()[1:]]
    ports = [int(row.split()[1].partition(":")[2], 16) for row in rows]
    return {(port - FIRST_PORT) // PORTS_PER_DOMAIN for port in ports}


def _claim(domain: int, namespace: str, claims: ExitStack) -> bool:
    """The kernel frees a claim when this process ends, however that happens."""
    claim = claims.enter_context(socket.socket(socket.AF_UNIX))
    try:
        claim.bind(f"\0driver_tl_ros/{domain}/{zlib.crc32(namespace.encode())}")
    except OSError:
        return False
    return True
