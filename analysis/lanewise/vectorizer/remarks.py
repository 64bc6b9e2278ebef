"""The optimizer's remarks, each with the pass and the function that it came from."""

import re
from dataclasses import dataclass, replace

_RUNNING = re.compile(r" Running pass \d+ (\S+) on (?:loop .+? in function )?(.*)")
_REMARK = re.compile(r"(?:remark|warning): [^:]*:(\d+):(\d+): (.*)")
_FLAG_SUFFIX = re.compile(r" \[-[RW]pass[^\]]*\]$")
# Clang adds these to LLVM's own words, and they would be wrong for Fortran.
_CLANG_ADVICE = re.compile(r"; allow reordering by specifying '#pragma clang loop .*")
_VECTORIZED = re.compile(
    r"vectorized (?:outer )?loop \(vectorization width: (vscale x )?(\d+), interleaved count: (\d+)"
)
_INTERLEAVED = re.compile(r"interleaved loop \(interleaved count: (\d+)")

VECTORIZER = "LoopVectorizePass"


@dataclass(frozen=True)
class Remark:
    source: str  # The pass, such as "LoopVectorizePass".
    function: str
    line: int  # With the column, a mark: see `lanewise.ir.provenance`.
    column: int
    message: str


@dataclass(frozen=True)
class Shape:
    width: int
    scalable: bool
    interleave: int


def parse_remarks(log: str) -> list[Remark]:
    remarks: list[Remark] = []
    source = function = ""
    continuing = False
    for text in log.split("\n"):
        text = _FLAG_SUFFIX.sub("", text) if text.endswith("]") else text
        if running := _RUNNING.match(text):
            source, function = running.groups()
            continuing = False
        elif found := _REMARK.match(text):
            message = _CLANG_ADVICE.sub("", found[3])
            remarks.append(Remark(source, function, int(found[1]), int(found[2]), message))
            continuing = True
        elif continuing and text.strip():
            remarks[-1] = replace(remarks[-1], message=f"{remarks[-1].message}. {text.strip()}")
    return remarks


def vector_shape(remark: Remark) -> Shape | None:
    """Return what a "vectorized loop" remark reports."""
    found = _VECTORIZED.match(remark.message)
    return Shape(int(found[2]), bool(found[1]), int(found[3])) if found else None


def scalar_interleave(remark: Remark) -> int | None:
    """Return the count from a remark about a loop that was interleaved but not vectorized."""
    found = _INTERLEAVED.match(remark.message)
    return int(found[1]) if found else None
