"""Replayed steering must never reach a real car: neither on this machine, nor on its network."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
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
