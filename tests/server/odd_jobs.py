"""Jobs for real engines that behave, and misbehave, on cue."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path


class Identify:
    def run(self, context):
        return os.getpid(), os.nice(0)


@dataclass
class WaitFor:
    """Its progress is the engine's process id."""

    file: Path
    obeys: bool = True

    def run(self, context):
        context.progress(os.getpid())
        while not self.file.exists():
            time.sleep(0.01)
            if self.obeys:
                context.cancellation.check()
        return "done"


@dataclass
class Signal:
    number: signal.Signals

    def run(self, context):
        os.kill(os.getpid(), self.number)


class Divide:
    def run(self, context):
        return 1 // 0
