"""Independent jobs, on this machine's cores or on a Dask cluster. One failure costs one job."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import Progress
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
        if len(items) <= 1 and not self.cluster:
            return [_attempt(work, item) for item in items]
        with Progress(console=Console(stderr=True)) as progress:
            bar = progress.add_task(label, total=len(items))
            outcomes = self._run(work, dict(enumerate(items)), lambda: progress.advance(bar))
        return [outcomes[index] for index in range(len(items))]

    def map(self, work: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
        """For jobs that make sense only together: the first failure is raised."""
        results, failures = split(self.attempt(work, items, label))
        if failures:
            raise failures[0]
        return results

    def _run(
        self, work: Callable[[T], R], items: dict[int, T], advance: Callable[[], None]
    ) -> dict[int, R | UserError]:
        outcomes: dict[int, R | UserError] = {}
        with self._executor(len(items)) as executor:
            futures = {executor.submit(_attempt, work, item): n for n, item in items.items()}
            try:
                for future in as_completed(futures):
                    index, error = futures[future], future.exception()
                    if not isinstance(error, BrokenProcessPool) or len(items) == 1:
                        outcomes[index] = _crash(items[index], error) if error else future.result()
                        advance()
            finally:
                for future in futures:
                    future.cancel()
        # A process that dies takes its whole pool down. Halving the rest finds the job to blame.
        rest = [entry for entry in items.items() if entry[0] not in outcomes]
        for half in filter(None, (rest[: len(rest) // 2], rest[len(rest) // 2 :])):
            outcomes |= self._run(work, dict(half), advance)
        return outcomes

    @contextmanager
    def _executor(self, count: int) -> Iterator[Executor]:
        if self.cluster:
            with _client(self.cluster) as client:
                yield client.get_executor(pure=False)
        elif self.jobs == 1:
            with ThreadPoolExecutor(1) as executor:
                yield executor
        else:
            jobs = min(self.jobs or len(os.sched_getaffinity(0)), count)
            with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
                yield pool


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


def _crash(item: Any, error: BaseException) -> UserError:
    return UserError(f"{item!s:.200}: its process failed: {error!r}")


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError('--cluster needs Dask: install the extra, "driver_tl_ros[dask]"') from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"there is no Dask scheduler at {address}: {error}") from error
