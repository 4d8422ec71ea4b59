"""Keeps runs apart, and replayed steering from any real car on this machine or its network."""

from __future__ import annotations

import shlex
import socket
import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.system import topics

FAST_DDS = "rmw_fastrtps_cpp"
CONFINABLE = (FAST_DDS, "rmw_fastrtps_dynamic_cpp", "rmw_cyclonedds_cpp")
FAST_DDS_PROFILE = Path(__file__).with_name("loopback_fastdds.xml")
CYCLONE_PROFILE = Path(__file__).with_name("loopback_cyclonedds.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Each of these can name peers or interfaces beyond this machine, or overrule a profile.
REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "ROS_LOCALHOST_ONLY",
    *PROFILE_VARIABLES,
    "FASTDDS_ENVIRONMENT_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    "CYCLONEDDS_URI",
)
REPLAY_DOMAINS = range(87, 102)  # the highest that are safe on Linux, and far from the usual ones
MAX_DOMAIN = 232
FIRST_PORT, PORTS_PER_DOMAIN = 7400, 250  # of DDS


def take_domain(
    environment: dict[str, str], replay: bool, domain: int | None, namespace: str, claims: ExitStack
) -> int:
    """The run's ROS domain. No other run on this machine gets it until `claims` is closed."""
    if replay and domain is None:
        return claim_free_domain(environment, namespace, claims)
    if not replay and domain not in (None, shell_domain(environment)):
        raise UserError("domain chooses a replay's domain. On a car, set ROS_DOMAIN_ID")
    chosen = shell_domain(environment) if domain is None else domain
    return claim_domain(chosen, namespace, claims)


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


def require_confinable(middleware: str) -> None:
    if middleware not in CONFINABLE:
        raise UserError(
            f"the bag is not played, because {middleware} cannot be kept to this machine and the "
            f"car could hear it. Put RMW_IMPLEMENTATION={FAST_DDS} before the command, "
            "or use `driver-tl replay`"
        )


def confined(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """The environment for a replay, in which DDS uses the loopback interface alone."""
    require_confinable(environment.get("RMW_IMPLEMENTATION") or FAST_DDS)
    kept = {name: value for name, value in environment.items() if name not in REACHING_OUT}
    kept |= {"ROS_DOMAIN_ID": str(domain)}
    kept["SKIP_DEFAULT_XML_FILE"] = "1"  # Fast DDS would read a profile in the working folder
    if _is_humble(environment):
        return kept | {"ROS_LOCALHOST_ONLY": "1"}
    # The range LOCALHOST would not do: it still answers a host that names this one as a peer.
    kept["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    kept["CYCLONEDDS_URI"] = f"file://{CYCLONE_PROFILE}"
    return kept | dict.fromkeys(PROFILE_VARIABLES, str(FAST_DDS_PROFILE))


def listening_command(environment: Mapping[str, str], domain: int, namespace: str) -> str:
    """For a shell like this one, or one with a CYCLONEDDS_URI of its own, as Autoware's has.

    It starts no daemon, which would stay in the domain for hours.
    """
    words = {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    words |= {name: "" for name in REACHING_OUT if environment.get(name)}
    if middleware := environment.get("RMW_IMPLEMENTATION"):
        words["RMW_IMPLEMENTATION"] = middleware
    if _is_humble(environment):  # Cyclone DDS refuses an interface that is chosen twice
        words |= {"ROS_LOCALHOST_ONLY": "1", "CYCLONEDDS_URI": ""}
    else:
        words["CYCLONEDDS_URI"] = f"file://{CYCLONE_PROFILE}"
    prefix = " ".join(f"{name}={value and shlex.quote(value)}" for name, value in words.items())
    topic = f"{namespace}/{topics.relative(topics.NEXT)}"
    return f"{prefix} ros2 topic echo {topic} sensor_msgs/msg/JointState --no-daemon"


def _is_humble(environment: Mapping[str, str]) -> bool:
    """There, ROS_LOCALHOST_ONLY binds both middlewares to the loopback interface."""
    return environment.get("ROS_DISTRO") == "humble"
