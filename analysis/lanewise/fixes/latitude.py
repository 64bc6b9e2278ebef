"""The rounding that a build leaves to the compiler, and that an exact edit can therefore change."""

from lanewise.fixes.trial import Trial
from lanewise.fp.fusion import multiply_adds
from lanewise.ir import types
from lanewise.ir.instruction import Instruction
from lanewise.ir.operations import ARITHMETIC, operation
from lanewise.loops.facts import CopyFacts
from lanewise.report import Verdict

_RELAXED = "rounding may differ, as the build's fast-math options allow"
_LIBRARY = "the vector math library may differ in the last bits"
_FUSED = "rounding may differ, as other multiplications and additions get fused"
_EXACT = frozenset(
    {"fabs", "copysign", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint"}
    | {"minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum", "fma", "fmuladd"}
)


def rounding_risk(base: Trial, trial: Trial) -> str | None:
    """Say why the loop that a change has vectorized may round differently than it did."""
    if not trial.targets_with(Verdict.VECTORIZED) or base.targets_with(Verdict.VECTORIZED):
        return None
    copies = [facts for each in (base, trial) for some in _copies(each) for facts in some]
    if any(_is_relaxed(facts, each) for facts in copies for each in facts.code):
        return _RELAXED
    if any(_calls_vector_library(facts) for some in _copies(trial) for facts in some):
        return _LIBRARY
    return _FUSED if _fusions(base) != _fusions(trial) else None


def _copies(trial: Trial) -> list[list[CopyFacts]]:
    return [trial.analysis.facts[each] for each in trial.targets]


def _is_relaxed(facts: CopyFacts, instruction: Instruction) -> bool:
    """Vector code may use an estimate where scalar code does not, or group operations otherwise."""
    name, flags = operation(instruction), instruction.flags
    if name == "fdiv" or _is_inexact_call(instruction):
        return not flags.isdisjoint(("arcp", "afn", "reassoc"))
    if name not in ARITHMETIC or "reassoc" not in flags or facts.loop is None:
        return False
    inputs = map(facts.loop.function.definitions.get, instruction.values)
    return any(each and operation(each) in ARITHMETIC for each in inputs)


def _is_inexact_call(call: Instruction) -> bool:
    return call.is_call and types.is_float(call.type) and operation(call) not in _EXACT


def _calls_vector_library(facts: CopyFacts) -> bool:
    calls = (each for each in facts.vector_code if _is_inexact_call(each))
    return any(
        types.lanes(each.type) > 1 and not each.callee_starts_with("llvm.") for each in calls
    )


def _fusions(trial: Trial) -> int:
    """A product is fused only within its loop, so hoisting it or splitting it off tells."""
    return sum(max(map(_fusions_in, some), default=0) for some in _copies(trial))


def _fusions_in(facts: CopyFacts) -> int:
    if facts.loop is None:
        return 0
    pairs = multiply_adds(facts.study.unit, facts.loop.function, facts.code)
    # What the front end has fused stays fused, wherever it goes.
    return sum(each.product is not each.sum for each in pairs)
