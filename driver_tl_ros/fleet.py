"""Independent jobs, on this machine's cores or on a Dask cluster. One failure costs one job."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from driver_tl_ros.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Fleet:
    jobs: int = 0  # processes; 0 for one on each core
    cluster: str = ""  # a Dask scheduler's address

    def locate(self, path: Path) -> Path:
        """A cluster's workers have working folders of their own. `demo` is a name, not a path."""
        return path.absolute() if self.cluster and str(path) != "demo" else path

    def attempt(
        self, work: Callable[[T], R], items: Sequence[T], label: str
    ) -> list[R | UserError]:
        """Each item's result, or why there is none, in order. Shows progress."""
        if len(items) == 1 and not self.cluster:
            return [_attempt(work, items[0])]
        console = Console(stderr=True)
        with self._executor(len(items)) as executor:
            futures = [executor.submit(_attempt, work, item) for item in items]
            try:
                for _ in track(as_completed(futures), label, len(futures), console=console):
                    pass
            finally:
                for future in futures:
                    future.cancel()
        return [
            UserError(f"{item}: its process failed: {future.exception()!r}")
            if future.exception()
            else future.result()
            for item, future in zip(items, futures, strict=True)
        ]

    def map(self, work: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
        """For jobs that make sense only together: the first failure is raised."""
        results, failures = split(self.attempt(work, items, label))
        if failures:
            raise failures[0]
        return results

    @contextmanager
    def _executor(self, count: int) -> Iterator[Executor]:
        if self.cluster:
            with _client(self.cluster) as client:
                yield client.get_executor(pure=False)
            return
        jobs = max(1, min(self.jobs or len(os.sched_getaffinity(0)), count))
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(jobs, spawn) if jobs > 1 else ThreadPoolExecutor(1) as executor:
            yield executor


def split(outcomes: Sequence[R | UserError]) -> tuple[list[R], list[UserError]]:
    return (
        [each for each in outcomes if not isinstance(each, UserError)],
        [each for each in outcomes if isinstance(each, UserError)],
    )


def _attempt(work: Callable[[T], R], item: T) -> R | UserError:
    try:
        with threadpool_limits(1):  # the same sums in the same order, wherever it runs
            return work(item)
    except UserError as error:
        return error
    except OSError as error:
        return UserError(str(error))


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError('--cluster needs Dask: install the extra, "driver_tl_ros[dask]"') from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"there is no Dask scheduler at {address}: {error}") from error
