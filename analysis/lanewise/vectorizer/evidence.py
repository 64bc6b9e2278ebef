"""What the optimizer did to a module: its remarks, and the IR at three points."""

from collections import defaultdict
from functools import cached_property

from lanewise.compilers.invocation import Invocation
from lanewise.errors import ToolFailure
from lanewise.ir.module import Module
from lanewise.ir.provenance import Provenance, mark_module
from lanewise.process import Limits
from lanewise.vectorizer.optimizer import Request, Result, run_optimizer
from lanewise.vectorizer.remarks import Remark, parse_remarks

# A dump of one function costs as much as numbering the whole module, so dumps around the
# vectorizer itself would make the run quadratic. These module passes are the nearest points.
_BEFORE_INLINING = "always-inline"
_BEFORE_VECTORIZING = "recompute-globalsaa"
_MARKS_DROPPED = "ignoring invalid debug info"

_REQUEST = Request(
    remarks="loop-(vectorize|unroll|idiom|delete|distribute)",
    explain="loop-(vectorize|distribute)",
    dump_before=(_BEFORE_INLINING, _BEFORE_VECTORIZING),
    options=("-print-pass-numbers",),
)


class Evidence:
    def __init__(self, front: Module, result: Result) -> None:
        self.front = front
        self._result = result
        self.remarks: dict[str, list[Remark]] = defaultdict(list)  # By function.
        for remark in parse_remarks(result.log):
            self.remarks[remark.function].append(remark)

    @cached_property
    def early(self) -> Provenance:
        """In SSA form, but with nothing inlined and every loop still as it was written."""
        return Provenance(Module(self._result.dumps[0]))

    @cached_property
    def before(self) -> Provenance:
        """As the vectorizer gets it."""
        return Provenance(Module(self._result.dumps[-1]))

    @cached_property
    def final(self) -> Provenance:
        """As the code generator gets it."""
        return Provenance(Module(self._result.output))


def collect_evidence(front: Module, invocation: Invocation, limits: Limits) -> Evidence:
    marked = mark_module(front)
    result = run_optimizer(marked, invocation, _REQUEST, limits)
    if _MARKS_DROPPED in result.log:
        # Without marks, every loop would seem to have been removed.
        raise ToolFailure(
            "Lanewise lost track of this file's loops, which is a bug; please report it"
        )
    if invocation.speed_level == 0:
        result = Result(result.output, result.log, [result.output, result.output])
    if len(result.dumps) != 2:
        raise ToolFailure("the optimizer did not run its usual passes; check the `-mllvm` flags")
    return Evidence(front, result)
