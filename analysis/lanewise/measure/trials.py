"""Running the versions on many samples, and comparing what they leave."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lanewise.measure.failures import version_failed
from lanewise.measure.observer import Observation, Observer
from lanewise.measure.outputs import (
    Difference,
    Outputs,
    Precise,
    difference,
    largest_errors,
    read_outputs,
    read_precise,
)
from lanewise.measure.record import End
from lanewise.measure.regions import Field
from lanewise.measure.samples import CANARY
from lanewise.measure.shapes import Kind
from lanewise.measure.sizing import ASKED_WORK
from lanewise.measurement import Accuracy, Family, Role

_SMALL, _LARGE = 300, 20_000  # Iterations in a call, which decide how many samples to draw.
_PLAIN_FAMILIES = (Family.UNIFORM, Family.POSITIVE)
_BROKEN_BY = {"nnan": np.isnan, "ninf": np.isinf}


@dataclass(frozen=True)
class Pair:
    """Two versions to compare, the baseline first."""

    roles: tuple[Role, Role]
    libraries: tuple[Path, Path]
    assumed_absent: frozenset[str]  # `nnan` and `ninf`, if either version was promised them.


@dataclass(frozen=True)
class Trial:
    seen: Observation
    outputs: tuple[Outputs, Outputs]
    difference: Difference


class Bench:
    def __init__(self, observer: Observer, stubs: Sequence[str], precise: Path | None) -> None:
        self.observer, self.maker = observer, observer.maker
        self.stubs, self._precise = stubs, precise
        self.has_outputs = False
        self.stores_elsewhere = False

    def samples(self, base: Observation, families: Sequence[Family]) -> Iterator[Observation]:
        """Yield valid inputs of one size. Those with undefined behaviour only if `base` has it."""
        arrays = (each for each in base.sample.values if each.number.kind is Kind.FLOAT)
        if all(each in self.maker.given for each in arrays):
            families = [Family.UNIFORM] * 3
        work = base.record.all_iterations
        if work > _LARGE:
            families = [each for each in dict.fromkeys(families) if each in _PLAIN_FAMILIES]
        drawn = set()
        for draw, family in enumerate(list(families) * (2 if work <= _SMALL else 1)):
            recipe = replace(base.sample.recipe, family=family, draw=draw)
            seen = self.observer.settle(recipe, ASKED_WORK if work > _LARGE else 50 * _LARGE)
            content = hash(tuple(each.tobytes() for each in seen.sample.values.values()))
            if is_usable(seen, base) and content not in drawn:
                drawn.add(content)
                yield seen
        if not drawn:
            yield base  # Only some values lead to the loop.

    def trial(self, pair: Pair, seen: Observation) -> Trial | None:
        """Return None if the results break the build's promise that all values are finite."""
        first, second = (
            self._run(role, library, seen)
            for role, library in zip(pair.roles, pair.libraries, strict=True)
        )
        written = [each for each in first if seen.touched(each.region, written=True)]
        floats = [first[each] for each in written if each.number.kind is Kind.FLOAT]
        tests = [_BROKEN_BY[flag] for flag in pair.assumed_absent]
        broken = any(test(each).any() for test in tests for each in floats)
        # The user may set such inputs on purpose, to see what the promise does to them.
        return None if broken and not self.maker.given else self._compared(seen, first, second)

    def _compared(self, seen: Observation, first: Outputs, second: Outputs) -> Trial:
        found = difference(first, second)
        for place, values in first.items():
            if seen.touched(place.region, written=True):
                is_address = place.number.kind is Kind.ADDRESS
                elsewhere = is_address and bool((values == 1).any())
                self.stores_elsewhere |= elsewhere
                self.has_outputs |= not elsewhere
        self.has_outputs |= bool(found.places)
        return Trial(seen, (first, second), found)

    def _run(self, role: Role, library: Path, seen: Observation) -> Outputs:
        run = self.observer.sandbox.run([library], self.maker.buffers(seen.sample))
        memory = self.maker.memory
        overrun = [
            memory.regions[slot]
            for slot, content in run.outputs.items()
            if (content[seen.sample.size_of(memory.regions[slot]) :] != CANARY).any()
        ]
        if run.end is not End.FINISHED or overrun:
            raise version_failed(role, seen, run, memory, self.stubs, overrun)
        return read_outputs(seen, run)

    def precise(self, seen: Observation) -> dict[Field, Precise]:
        if self._precise is None:
            return {}
        run = self.observer.sandbox.run([self._precise], self.maker.buffers(seen.sample))
        return read_precise(seen, run) if run.end is End.FINISHED else {}

    def accuracy(self, trial: Trial, trips: int) -> Accuracy:
        errors = largest_errors(trial.outputs, self.precise(trial.seen)) or (None, None)
        found, family = trial.difference, trial.seen.sample.recipe.family
        differing = int(bool(found.places))
        return Accuracy(family, trips, 1, differing, found.max_ulp, found.non_finite, *errors)


def is_usable(seen: Observation, base: Observation) -> bool:
    return seen.is_valid and seen.record.undefined <= base.record.undefined


def merged(rows: Sequence[Accuracy]) -> tuple[Accuracy, ...]:
    """Join the rows of each family and size."""

    def largest(values: list[float | None]) -> float | None:
        return max((each for each in values if each is not None), default=None)

    groups: dict[tuple[int, int], list[Accuracy]] = {}
    for row in rows:
        groups.setdefault((list(Family).index(row.family), row.trips), []).append(row)
    return tuple(
        replace(
            group[0],
            samples=len(group),
            differing=sum(each.differing for each in group),
            max_ulp=max(each.max_ulp for each in group),
            non_finite=any(each.non_finite for each in group),
            baseline_error=largest([each.baseline_error for each in group]),
            candidate_error=largest([each.candidate_error for each in group]),
        )
        for _, group in sorted(groups.items())
    )
