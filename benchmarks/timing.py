"""How the benchmarks take time."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def fastest(work: Callable[..., T], repeats: int) -> tuple[float, T]:
    """The least CPU time of several runs, and the last one's result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result
