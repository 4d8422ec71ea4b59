"""Two network namespaces joined only to each other: the nodes on one, other programs on both."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is absent")
pytest.importorskip("cyclonedds", reason="Cyclone DDS is absent")
from benchmarks.rig import named

OURS, THEIRS = "192.0.2.1", "192.0.2.2"
CYCLONE = sys.executable, str(Path(__file__).with_name("cyclone_peer.py"))
RUN = sys.executable, "-m", "driver_tl_ros", "run", "--no-rviz", "--no-trajectory"
NAMING_US = (
    "CYCLONEDDS_URI=<Discovery><ParticipantIndex>auto</ParticipantIndex>"
    f'<Peers><Peer address="{OURS}"/></Peers></Discovery>'
)
AUTOWARE = (
    'CYCLONEDDS_URI=<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'
    "<Discovery><ParticipantIndex>none</ParticipantIndex></Discovery>"
)


class Host:
    def __init__(self, rig, folder, *unshare):
        self._rig, self._folder = rig, folder
        holder = rig.start(*unshare, "sleep", "infinity")
        rig.wait(lambda: holder.poll() is not None or holder.name() == "sleep")
        if holder.poll() is not None:
            pytest.skip("this kernel allows no network namespaces")
        self.pid = str(holder.pid)
        self.inside = "nsenter", "-t", self.pid, "-U", "-n", "--preserve-credentials"

    def ip(self, *commands):
        subprocess.run(
            [*self.inside, "ip", "-b", "-"], input="\n".join(commands), text=True, check=True
        )

    def start(self, *command):
        return self._rig.start(*self.inside, "env", *command)

    def cyclone(self, role, domain, *variables):
        """Returns a function that counts the angles heard."""
        log = self._folder / f"{len(list(self._folder.iterdir()))}.log"
        log.touch()
        self.start(
            *variables, "sh", "-c", 'exec "$@" > "$0"', str(log), *CYCLONE, role, str(domain)
        )
        self._rig.wait(lambda: "up" in log.read_text())
        return lambda: log.read_text().count("heard")


@pytest.fixture
def hosts(rig, tmp_path):
    ours = Host(rig, tmp_path, "unshare", "-rn")
    theirs = Host(rig, tmp_path, *ours.inside, "unshare", "-n")
    ours.ip(f"link add car type veth peer name car netns {theirs.pid}")
    for host, address in ((ours, OURS), (theirs, THEIRS)):
        host.ip("link set lo up", f"address add {address}/24 dev car", "link set car up")
    return ours, theirs


def test_a_car_on_another_host_is_answered_also_after_a_respawn(rig, hosts):
    ours, theirs = hosts
    run = ours.start("ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", *RUN)
    heard = theirs.cyclone("drive", rig.domain)
    rig.wait(lambda: heard() > 10)
    named(run, "steering")[0].kill()
    rig.wait(lambda: "is started again" in rig.output)
    before = heard()
    rig.wait(lambda: heard() > before + 10)


def test_a_replay_is_heard_by_its_printed_line_and_not_by_a_host_that_names_this_one(rig, hosts):
    ours, theirs = hosts
    ours.start("ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", AUTOWARE, *RUN, "--bag", "demo")
    rig.wait(lambda: "ros2 topic echo" in rig.output)
    variables = shlex.split(re.search("To listen in: (.*) ros2", rig.output)[1])
    assert "ROS_DOMAIN_ID=87" in variables
    listener = ours.cyclone("listen", 87, AUTOWARE, *variables)
    rig.wait(listener)
    stranger = theirs.cyclone("listen", 87, NAMING_US)  # it announces itself as it starts
    before = listener()
    rig.wait(lambda: listener() > before + 30)
    assert stranger() == 0
