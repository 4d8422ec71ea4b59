"""What the signal check withholds of sound drives, and what it costs.

python -m benchmarks.signal_check [BAG or UAH-DriveSet's folder]...
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from driver_tl_ros.experiments.steering import uah
from driver_tl_ros.experiments.steering.drives import aligned
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.samples import PERIOD, State
from driver_tl_ros.signals.checks.check import SignalCheck
from driver_tl_ros.signals.roles import REQUIRED


def drives(path: Path) -> Iterator[tuple[str, list[State]]]:
    if any(path.glob("**/RAW_ACCELEROMETERS.txt")):
        yield from ((drive.name, drive.states()) for drive in uah.load(path))
    else:
        samples = Recording(path, Parameters(), REQUIRED).samples()
        yield path.name, aligned(sample for _, sample in samples)


def main() -> None:
    for path in sys.argv[1:] or ["demo"]:
        for name, states in drives(Path(path)):
            check, start = SignalCheck(Parameters()), time.process_time()
            verdicts = [check.update(state) for state in states]
            cost = (time.process_time() - start) / len(states)
            withheld = sum(verdict.rejected for verdict in verdicts)
            first = next((tick for tick, each in enumerate(verdicts) if each.confirmed), None)
            confirmed = "never" if first is None else f"after {first * PERIOD:.0f} s"
            print(
                f"{name}: {withheld} of {len(states)} ticks withheld, confirmed {confirmed}, "
                f"{cost * 1e6:.0f} us a tick"
            )


if __name__ == "__main__":
    main()
