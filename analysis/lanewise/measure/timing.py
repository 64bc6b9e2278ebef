"""Timing two versions on the same inputs, in turns."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lanewise.measure.failures import version_failed
from lanewise.measure.observer import Observation
from lanewise.measure.outputs import Outputs, read_outputs
from lanewise.measure.record import End
from lanewise.measure.sandbox import Schedule
from lanewise.measure.shapes import Kind
from lanewise.measure.sizing import ASKED_WORK
from lanewise.measure.trials import Bench, Pair, Trial, is_usable
from lanewise.measurement import Family, Spread, Timing

_BATCH_NS = 20_000  # Long beside the clock's step, and short beside a time slice.
_TOTAL_NS = 60_000_000
_ROUNDS = 15
_MOST_BATCHES = 99
_MOST_CALLS = 2048


def time_pair(bench: Bench, pair: Pair, base: Observation) -> tuple[Timing, bool]:
    """Also return whether the results stayed among the ordinary numbers."""
    tame = _tame_trial(bench, pair, base)
    seen, zeros = (tame.seen, _zeros(tame.outputs[0])) if tame else (base, 0)
    once = np.median(_times(bench, pair, seen, 1, 3, 3), axis=(0, 2))
    wanted = _BATCH_NS / max(min(once[:2]) - once[2], 5)
    calls = _safe_calls(bench, seen, min(int(wanted) + 1, _MOST_CALLS), zeros)
    # Restoring the inputs takes time too, at perhaps 4 bytes in a nanosecond.
    turn = calls * sum(once[:2]) + 3 * sum(size for _, _, size in _written(seen)) / 4
    batches = int(min(max(_TOTAL_NS / _ROUNDS / turn, 1), _MOST_BATCHES)) | 1
    rounds = _ROUNDS if turn < 5 * _TOTAL_NS else 5
    medians = np.median(_times(bench, pair, seen, calls, rounds, batches), axis=2)
    # No call is quicker than a fraction of a nanosecond, whatever the clock's noise says.
    each_call = np.maximum((medians[:, :2] - medians[:, 2:]) / calls, 0.2)
    baseline, candidate = each_call.T
    spreads = _spread(baseline), _spread(candidate), _spread(baseline / candidate)
    return Timing(seen.trips, int(seen.record.iterations), *spreads), tame is not None


def _tame_trial(bench: Bench, pair: Pair, base: Observation) -> Trial | None:
    """Denormals, and the error paths of math functions, would be timed in place of the loop."""
    for family in (Family.UNIFORM, Family.POSITIVE):
        seen = bench.observer.settle(replace(base.sample.recipe, family=family), ASKED_WORK)
        trial = bench.trial(pair, seen) if is_usable(seen, base) else None
        if trial and 2 * seen.trips > base.trips and _is_tame(seen, trial.outputs[0]):
            return trial
    return None


def _is_tame(seen: Observation, outputs: Outputs) -> bool:
    for place, values in outputs.items():
        if place.number.kind is Kind.FLOAT and seen.touched(place.region, written=True):
            sizes = np.abs(values[values != 0])
            if not (np.isfinite(sizes) & (sizes >= np.finfo(values.dtype).smallest_normal)).all():
                return False
    return True


def _safe_calls(bench: Bench, seen: Observation, calls: int, zeros: int) -> int:
    """Return how many calls in a row do the same work, on values that have not drifted."""
    while calls > 1 and _written(seen):
        again = bench.observer.observe(seen.sample, ASKED_WORK, calls)
        work = again.record.all_iterations / (calls * seen.record.all_iterations)
        if again.is_clean and 0.95 < work < 1.05:
            outputs = read_outputs(again, again.run)
            # New zeros may have gone through the denormals on their way.
            if _is_tame(again, outputs) and _zeros(outputs) <= zeros:
                break
        calls //= 4
    return max(calls, 1)


def _zeros(outputs: Outputs) -> int:
    floats = (values for place, values in outputs.items() if place.number.kind is Kind.FLOAT)
    return sum(int(np.count_nonzero(values == 0)) for values in floats)


def _written(seen: Observation) -> list[tuple[int, int, int]]:
    spans = ((each, seen.touched(each, written=True)) for each in seen.sample.extents)
    return [(r.slot, span.start * r.stride, len(span) * r.stride) for r, span in spans if span]


def _times(
    bench: Bench, pair: Pair, seen: Observation, calls: int, rounds: int, batches: int
) -> NDArray[np.float64]:
    """Return nanoseconds by round, by version with the bare clock last, and by batch."""
    schedule = Schedule(rounds, batches, _written(seen))
    buffers = bench.maker.buffers(seen.sample)
    run = bench.observer.sandbox.run(
        pair.libraries, buffers, calls=calls, read_back=False, schedule=schedule
    )
    if run.end is not End.FINISHED:
        raise version_failed(pair.roles[1], seen, run, bench.maker.memory, bench.stubs)
    return run.extra.reshape(rounds, 3, batches)


def _spread(values: NDArray[np.float64]) -> Spread:
    return Spread(*(float(f"{each:.4g}") for each in np.percentile(values, [50, 25, 75])))
