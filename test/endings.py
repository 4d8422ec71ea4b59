"""How a run must end. Needs ROS 2."""

import os
import signal

from benchmarks.rig import PATIENCE, alive


def assert_ctrl_c_is_quiet(rig, run):
    family, printed = run.children(recursive=True), len(rig.output)
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(PATIENCE) == 0
    assert "ERROR" not in rig.output[printed:]
    assert not any(map(alive, family))
