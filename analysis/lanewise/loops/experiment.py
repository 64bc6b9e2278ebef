"""Optimizing a module and judging its loops. An experiment does so on edited IR."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from lanewise.ir.module import Module
from lanewise.ir.provenance import Provenance
from lanewise.loops.anticipation import anticipate
from lanewise.loops.facts import Facts, gather_facts
from lanewise.loops.locate import SourceLoop, locate_loops
from lanewise.loops.study import Study
from lanewise.loops.tracking import Tracker
from lanewise.loops.verdicts import judge_loops
from lanewise.process import Limits
from lanewise.report import Loop
from lanewise.unit import Unit
from lanewise.vectorizer.evidence import collect_evidence


class Outcome(NamedTuple):
    study: Study
    loops: dict[SourceLoop, Loop]
    facts: Facts


def optimize_unit(
    unit: Unit, limits: Limits, meanwhile: Callable[[list[SourceLoop]], object] = lambda loops: None
) -> Outcome:
    """`meanwhile` is work that can be done while the optimizer runs."""
    located = cache(partial(locate_loops, unit))
    trackers: list[Tracker] = []

    def work(stages: Iterator[Provenance | None]) -> None:
        meanwhile(located())
        trackers.extend(anticipate(unit, located(), stages, limits.cancellation))

    evidence = collect_evidence(unit.module, unit.compiled.invocation, limits, work)
    study = Study(unit, located(), evidence, trackers)
    loops = judge_loops(study)
    return Outcome(study, loops, gather_facts(study, loops))


def run_experiment(unit: Unit, edited: Module, limits: Limits) -> Outcome:
    return optimize_unit(unit.with_module(edited), limits)
