"""From a compiled unit to its analysis."""

import importlib
from dataclasses import replace

from lanewise.analysis import Analysis
from lanewise.directives.model import Directives
from lanewise.directives.reading import read_directives
from lanewise.fp.reassociation import Reassociation
from lanewise.fp.stance import Stance
from lanewise.loops.experiment import optimize_unit
from lanewise.loops.locate import SourceLoop
from lanewise.process import Limits
from lanewise.unit import Unit


def load_later_stages() -> None:
    """Import what only the optimizer's results need. That can wait until the optimizer runs."""
    from lanewise.rules.registry import all_rules

    importlib.import_module("lanewise.causes.diagnosis")
    importlib.import_module("lanewise.reporting")
    all_rules()


def examine_unit(unit: Unit, stance: Stance | None, limits: Limits) -> Analysis:
    read: list[Directives] = []

    def meanwhile(loops: list[SourceLoop]) -> None:
        load_later_stages()
        from lanewise.reporting import prepare_report

        read.append(read_directives(unit, loops, limits))
        prepare_report(unit, loops)

    outcome = optimize_unit(unit, limits, meanwhile)
    from lanewise.causes.diagnosis import with_causes

    analysis = Analysis(
        study=outcome.study,
        directives=read[0],
        loops=outcome.loops,
        facts=outcome.facts,
        reassociation=Reassociation(read[0], stance),
        limits=limits,
    )
    return replace(analysis, loops=with_causes(analysis))
