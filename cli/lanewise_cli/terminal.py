"""Writing to the terminal."""

import os
import re
import sys
from dataclasses import dataclass
from typing import TextIO

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Keep source text and file names from steering the terminal."""
    return _CONTROL.sub("?", text.replace("\f", " "))


@dataclass(frozen=True)
class Painter:
    colour: bool

    def __call__(self, text: str, style: str = "") -> str:
        if not self.colour or not style:
            return printable(text)
        from rich.style import Style

        return Style.parse(style).render(printable(text))


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def write_output(text: str, stream: TextIO | None = None) -> None:
    """Print a result, whatever the terminal's encoding can hold."""
    stream = stream or sys.stdout
    encoding = stream.encoding
    if not "×".encode(encoding, "ignore"):
        text = text.replace("×", "x")
    stream.buffer.write(text.encode(encoding, "replace"))
    stream.flush()


def print_error(message: str) -> None:
    print(f"lanewise: {printable(message)}", file=sys.stderr)
