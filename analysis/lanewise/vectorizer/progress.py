"""Reading the optimizer's dumps while it still runs."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_POLL_SECONDS = 0.005


def dumps_in(folder: Path) -> list[Path]:
    """Return the dumps in the order in which the passes ran."""
    names = os.listdir(folder) if folder.exists() else []  # noqa: PTH208 (it is polled)
    return [folder / name for name in sorted(names, key=lambda name: int(name.partition("-")[0]))]


def finished_dumps(folder: Path, log: Path, is_running: Callable[[], bool]) -> Iterator[Path]:
    """Yield each dump once it is whole, waiting for it for as long as the optimizer runs.

    The optimizer has one thread and logs each pass, so a dump is whole when the log has grown.
    """

    def wait_for(condition: Callable[[], bool]) -> bool:
        while not condition():
            if not is_running():
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def whole(number: int) -> bool:
        if not wait_for(lambda: len(dumps_in(folder)) > number):
            return False
        logged = log.stat().st_size
        return wait_for(lambda: log.stat().st_size > logged)

    number = 0
    while whole(number):
        yield dumps_in(folder)[number]
        number += 1
