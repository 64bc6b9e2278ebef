"""What the optimizer did to a module: its remarks, and the IR at three points."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from lanewise.compilers.invocation import Invocation
from lanewise.errors import ToolFailure
from lanewise.ir.module import Function, Module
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
    any_copy=True,
)


class Evidence:
    def __init__(self, front: Module, result: Result, read: dict[str, Provenance]) -> None:
        """`read` has the dumps that have been read already, by their text."""
        self.front = front
        self._read = read
        self._result = result
        self.remarks: dict[str, list[Remark]] = defaultdict(list)  # By function.
        for remark in parse_remarks(result.log):
            self.remarks[remark.function].append(remark)

    @cached_property
    def early(self) -> Provenance:
        """In SSA form, but with nothing inlined and every loop still as it was written."""
        return self._stage(self._result.dumps[0])

    @cached_property
    def before(self) -> Provenance:
        """As the vectorizer gets it."""
        return self._stage(self._result.dumps[-1])

    @cached_property
    def final(self) -> Provenance:
        """As the code generator gets it."""
        return Provenance(Module(self._result.output))

    def _stage(self, dump: str) -> Provenance:
        return self._read.pop(dump, None) or Provenance(Module(dump))


def collect_evidence(
    front: Module,
    invocation: Invocation,
    limits: Limits,
    meanwhile: Callable[[], object] = lambda: None,
) -> Evidence:
    """`meanwhile` is called at least once while the optimizer runs."""
    read: dict[str, Provenance] = {}

    def read_ahead(dumps: Iterator[str]) -> None:
        meanwhile()
        for is_early, dump in zip((True, False), dumps, strict=False):
            read[dump] = stage = Provenance(Module(dump))
            for function in stage.module.definitions:
                limits.cancellation.check()
                if not is_early or _has_nested_loops(front.functions.get(function.name)):
                    _parse(stage, function)

    result = run_optimizer(mark_module(front), invocation, _REQUEST, limits, read_ahead)
    if _MARKS_DROPPED in result.log:
        # Without marks, every loop would seem to have been removed.
        raise ToolFailure(
            "Lanewise lost track of this file's loops, which is a bug; please report it"
        )
    if invocation.speed_level == 0:
        result = Result(result.output, result.log, [result.output, result.output])
    if len(result.dumps) != 2:
        raise ToolFailure("the optimizer did not run its usual passes; check the `-mllvm` flags")
    return Evidence(front, result, read)


def _has_nested_loops(function: Function | None) -> bool:
    """Outer loops are studied as they were written. Of the others, few are."""
    return bool(function and any(loop.children for loop in function.flow.loops))


def _parse(stage: Provenance, function: Function) -> None:
    """Do now the parsing that the function's loops will need."""
    for instruction in function.instructions:
        stage.origin(instruction)
    if function.flow.loops:
        _ = function.users, function.definitions
