"""What the rules get to look at."""

from dataclasses import dataclass, field
from functools import cached_property

from lanewise.directives.model import Directives
from lanewise.fp.order import Orders
from lanewise.fp.reassociation import Reassociation
from lanewise.loops.facts import Facts
from lanewise.loops.locate import SourceLoop
from lanewise.loops.study import Study
from lanewise.policy.comments import Comments, read_comments
from lanewise.process import Limits
from lanewise.report import Loop
from lanewise.setbacks import Setbacks
from lanewise.unit import Unit


@dataclass(frozen=True)
class Analysis:
    study: Study
    directives: Directives
    loops: dict[SourceLoop, Loop]  # In source order.
    facts: Facts
    reassociation: Reassociation
    limits: Limits
    setbacks: Setbacks = field(default_factory=Setbacks)

    @property
    def unit(self) -> Unit:
        return self.study.unit

    @cached_property
    def orders(self) -> Orders:
        return Orders(self.facts)

    @cached_property
    def comments(self) -> Comments:
        return read_comments(self.unit, self.study.loops, self.directives, self.limits)
