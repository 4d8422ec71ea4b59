import subprocess
import sys

# Runs in a process of its own, since the fault is a deadlock.
INTERRUPT_EACH_LINE = """
import itertools, signal, sys
from driver_tl_ros.system.stop_signal import StopSignal

for target in itertools.count():
    stop, lines = StopSignal(signal.SIGTERM), itertools.count()

    def trace(frame, event, argument):
        if event == "line" and next(lines) == target:
            signal.raise_signal(signal.SIGTERM)
        return trace

    sys.settrace(trace)
    stop.wait(0.001)
    sys.settrace(None)
    if next(lines) <= target:
        assert target > 0 and not stop.wait(0)
        break
    assert stop.wait(3600)
"""


def test_a_signal_at_any_line_of_a_wait_ends_it():
    subprocess.run([sys.executable, "-c", INTERRUPT_EACH_LINE], check=True, timeout=60)
