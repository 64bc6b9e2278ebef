"""Finding inputs for a program, and compiling in the project's functions that it calls."""

import math
from dataclasses import dataclass

import numpy as np

from lanewise.describe.markdown import code
from lanewise.measure.callees import defining_unit
from lanewise.measure.choices import clues_in
from lanewise.measure.failures import no_inputs
from lanewise.measure.given import read_settings
from lanewise.measure.harness import INITIALIZE
from lanewise.measure.observer import Observation, Observer
from lanewise.measure.probe import blocks_before
from lanewise.measure.program import Program
from lanewise.measure.record import End, address_of, padded, slot_at
from lanewise.measure.refusal import Unsupported
from lanewise.measure.samples import Maker
from lanewise.measure.sandbox import MOST_BYTES, Buffer, Sandbox
from lanewise.measure.search import FIRST_SIZES, Search
from lanewise.measure.sizing import ASKED_WORK, USUAL_TRIPS, Scaler
from lanewise.measurement import MeasureOptions

_MOST_CALLEES = 12
_ODD_TRIPS = 45  # Leaves work for the loops that follow a vector loop.


@dataclass(frozen=True)
class Driven:
    observer: Observer
    timed: list[Observation]  # One for each size.
    compared: list[Observation]


class _CalleeAdded(Exception):
    """The program has grown, so the search must start again."""


def drive(program: Program, sandbox: Sandbox, options: MeasureOptions) -> Driven:
    looked_for: set[str] = set()

    def inspect(seen: Observation) -> None:
        if seen.run.end is not End.CALLED or len(looked_for) >= _MOST_CALLEES:
            return
        symbol = program.stubs[seen.record.detail % len(program.stubs)]
        if symbol not in looked_for:
            looked_for.add(symbol)
            if unit := defining_unit(program.subject.job, symbol):
                program.add_callee(unit, symbol)
                raise _CalleeAdded

    function = program.subject.function
    headers = [each.header for each in program.subject.counted if each.function is function]
    while True:
        observer = _observer(program, sandbox, options)
        search = Search(observer, blocks_before(function, headers), inspect)
        try:
            found = search.best(_first_sizes(observer.maker))
        except _CalleeAdded:
            continue
        faulted = slot_at(found.record.detail) if found.run.end is End.FAULTED else None
        for region in observer.maker.memory.regions:
            if region.opaque and (found.touched(region) or region.slot == faulted):
                raise Unsupported(f"Lanewise cannot make values of the type of {code(region.name)}")
        if not found.is_valid:
            raise no_inputs(found, program.memory, program.stubs)
        return _scaled(observer, search, found, options)


def _observer(program: Program, sandbox: Sandbox, options: MeasureOptions) -> Observer:
    memory, probe = program.memory, program.probe()
    clues = clues_in(program.parts[0].needed, memory.fortran)
    maker = Maker(memory, clues, read_settings(options.settings, memory), options.seed)
    sizes = {each: (each.count or 1) * each.stride for each in memory.regions if each.symbol}
    if sum(map(padded, sizes.values())) > MOST_BYTES:
        raise Unsupported(f"the function's global variables take more than {MOST_BYTES >> 20} MB")
    contents = {each: np.zeros(padded(size), np.uint8) for each, size in sizes.items()}
    for part in range(len(program.parts)) if sizes else ():
        buffers = [Buffer(address_of(r.slot, len(c)), len(c), c) for r, c in contents.items()]
        run = sandbox.run([probe], buffers, entry=f"{INITIALIZE}.{part}")
        if run.end is not End.FINISHED:
            raise Unsupported("the function's global variables could not be set up")
        contents = dict(zip(sizes, run.outputs.values(), strict=True))
    maker.initial = {region: content for region, content in contents.items() if content.any()}
    return Observer(sandbox, probe, maker)


def _file_length(maker: Maker) -> int | None:
    arrays = (each.elements for place, each in maker.given.items() if not place.is_scalar)
    return min((len(each) for each in arrays if each is not None), default=None)


def _first_sizes(maker: Maker) -> list[int]:
    """With arrays from files, start at the sizes that would use all of them."""
    length = _file_length(maker)
    if length is None:
        return list(FIRST_SIZES)
    sizes = (length, length - 1, length - 2, math.isqrt(length), length // 2, length // 4)
    return [size for size in dict.fromkeys(sizes) if size > 0]


def _scaled(
    observer: Observer, search: Search, found: Observation, options: MeasureOptions
) -> Driven:
    if _file_length(observer.maker) and not options.sizes:
        return Driven(observer, [found], [found])
    scaler = Scaler(observer, search, found)
    if options.sizes:
        timed = scaler.at_each(options.sizes, ASKED_WORK) or [found]
        return Driven(observer, timed, timed)
    timed = scaler.at_each(USUAL_TRIPS) or [found]
    compared = {each.trips: each for each in [*scaler.at_each([_ODD_TRIPS]), *timed]}
    return Driven(observer, timed, [compared[trips] for trips in sorted(compared)])
