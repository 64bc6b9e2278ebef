"""Child processes that obey a deadline and can be cancelled."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from lanewise.errors import Cancelled, ToolFailure, ToolKilled

DEFAULT_TIMEOUT = 120.0
MEMORY_LIMIT = 8 * 1024**3
_SECONDS_TO_COLLECT = 1.0

# Work to do while a program runs. It is given a way to ask whether the program still does.
Meanwhile = Callable[[Callable[[], bool]], object]


class Cancellation:
    """Lets another thread stop an analysis, and kill whatever it is running."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cancelled = False
        self._stoppers: list[Callable[[], None]] = []

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for stop in self._stoppers:
                stop()

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled

    def check(self) -> None:
        if self._cancelled:
            raise Cancelled

    @contextlib.contextmanager
    def stopping(self, stop: Callable[[], None]) -> Iterator[None]:
        """Call `stop` if the work is cancelled during the block, and then raise `Cancelled`."""
        with self._lock:
            self._stoppers.append(stop)
            if self._cancelled:
                stop()
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)
        self.check()


@dataclass(frozen=True)
class Limits:
    timeout: float = DEFAULT_TIMEOUT  # Seconds for each run of a compiler or of the optimizer.
    cancellation: Cancellation = field(default_factory=Cancellation)


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str


def run_tool(
    name: str,
    command: Sequence[str],
    limits: Limits,
    cwd: Path | None = None,
    *,
    meanwhile: Meanwhile | None = None,
    log: IO[bytes] | None = None,
) -> Finished:
    """Run a program to its end. `name` is what messages call it. `log` takes its stderr."""
    try:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise ToolFailure(f"cannot run {name} ({command[0]}): {error.strerror}") from None
    deadline = time.monotonic() + limits.timeout

    def stop() -> None:
        if child.returncode is None:  # Once it is reaped, its number may go to another process.
            kill_group(child.pid)

    with child, limits.cancellation.stopping(stop):
        try:
            limit_memory(child.pid)
            if meanwhile:
                meanwhile(lambda: child.poll() is None and time.monotonic() < deadline)
            stdout, stderr = child.communicate(timeout=time_left(deadline, limits))
        except subprocess.TimeoutExpired:
            raise ToolFailure(timeout_message(name, limits)) from None
        finally:
            stop()
    if child.returncode < 0:
        raise ToolKilled(f"{name} {describe_exit(child.returncode)}")
    errors = (stderr or b"").decode(errors="replace")
    return Finished(child.returncode, stdout.decode(errors="replace"), errors)


def time_left(deadline: float, limits: Limits) -> float:
    """Our own work may outlast the deadline, and a program that was done in time must not fail."""
    return max(deadline - time.monotonic(), min(limits.timeout, _SECONDS_TO_COLLECT))


def timeout_message(name: str, limits: Limits) -> str:
    return (
        f"{name} did not finish within {limits.timeout:g} s; "
        "raise `timeout` in lanewise.toml if the file needs longer"
    )


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"


def kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def limit_memory(pid: int) -> None:
    import resource

    # Only Linux can limit another process. The child may also have exited already.
    if hasattr(resource, "prlimit"):
        with contextlib.suppress(OSError, ValueError):
            resource.prlimit(pid, resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
