"""The worker of a live node: a low-priority process that is replaced if it dies or hangs."""

from __future__ import annotations

import ctypes
import importlib
import os
import pickle  # only between a node and its own child, never in a file
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from driver_tl_ros.learning.workers import Outcome, attempt, within

LIBC = ctypes.CDLL(None)
PR_SET_PDEATHSIG = 1


def end_with_parent(how: signal.Signals) -> None:
    """Have the kernel signal this process when the thread that started it is gone."""
    LIBC.prctl(PR_SET_PDEATHSIG, int(how))


class ProcessWorker:
    """An outcome is held until `delay` seconds of data time have passed, as it is offline.

    `preload` is a module to import before the first job, and `timeout` is in wall seconds.
    """

    def __init__(self, preload: str, niceness: int, timeout: float, delay: float = 0.0) -> None:
        self._command = [sys.executable, "-m", __name__, preload, str(niceness), str(os.getpid())]
        self._timeout, self._delay = timeout, delay
        self._exchange: threading.Thread | None = None
        self._replies: list[bytes] = []
        self._submitted = self._deadline = 0.0
        self._start()

    @property
    def busy(self) -> bool:
        return self._exchange is not None

    def submit(self, now: float, job: Callable[[], Any]) -> None:
        if self._process.poll() is not None:
            self._connection.close()
            self._start()
        self._submitted, self._deadline = now, time.monotonic() + self._timeout
        self._replies = []
        arguments = self._connection, pickle.dumps(job, pickle.HIGHEST_PROTOCOL), self._replies
        self._exchange = threading.Thread(target=_exchange, args=arguments, daemon=True)
        self._exchange.start()

    def poll(self, now: float) -> Outcome | None:
        if self._exchange is None or within(now, self._submitted, self._delay):
            return None
        if self._exchange.is_alive():
            if time.monotonic() < self._deadline:
                return None
            self.cancel()
            return Outcome(error=f"the worker hung for {self._timeout:.0f} s, and was stopped")
        self._exchange = None
        if not self._replies:
            self.close()
            return Outcome(error=f"the worker died (exit code {self._process.returncode})")
        outcome: Outcome = pickle.loads(self._replies.pop())
        return outcome

    def cancel(self) -> None:
        if self.busy:
            self.close()

    def close(self) -> None:
        """End the process. The next job starts another."""
        self._process.kill()
        self._process.wait()
        if self._exchange:
            self._exchange.join()
        self._exchange = None

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            # Ctrl-C is the node's to handle, so the worker is born with it blocked.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                handle = theirs.fileno()
                self._process = subprocess.Popen([*self._command, str(handle)], pass_fds=[handle])
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _exchange(connection: Connection[Any, Any], job: bytes, replies: list[bytes]) -> None:
    with suppress(EOFError, OSError):
        connection.send_bytes(job)
        replies.append(connection.recv_bytes())


def _serve(preload: str, niceness: str, parent: str, handle: str) -> None:
    end_with_parent(signal.SIGKILL)
    if os.getppid() != int(parent):
        return
    os.nice(int(niceness))
    importlib.import_module(preload)
    with Connection(int(handle)) as connection, suppress(EOFError, OSError):
        while True:
            connection.send(attempt(connection.recv()))
            LIBC.malloc_trim(0)  # an idle worker gives its last job's memory back


if __name__ == "__main__":
    _serve(*sys.argv[1:])
