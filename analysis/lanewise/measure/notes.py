"""What the reader has to know about the inputs, and about what the figures cover."""

from collections.abc import Iterator, Sequence

from lanewise.describe.markdown import code
from lanewise.describe.phrases import listed
from lanewise.measure.choices import Amount, Style
from lanewise.measure.observer import Observation
from lanewise.measure.program import Code, Program
from lanewise.measure.regions import Field
from lanewise.measure.samples import Maker
from lanewise.measure.shapes import Kind
from lanewise.measure.witnesses import is_hidden
from lanewise.measurement import Input


def inputs_of(maker: Maker, seen: Observation) -> tuple[Input, ...]:
    places = [each for each in seen.sample.values if seen.touched(each.region)]
    inputs = [Input(p.name, _described(maker, seen, p)) for p in places if not is_hidden(p)]
    return tuple(dict.fromkeys(inputs))


def _described(maker: Maker, seen: Observation, place: Field) -> str:
    if place in maker.given:
        return maker.given[place].description
    if maker.is_preset(place):
        return "its initial value"
    choice = maker.choice(seen.sample.recipe.plan, (place, place.is_scalar))
    if choice is Style.DRAWN and place.number.kind is Kind.FLOAT:
        return "a random value, mostly near 1" if place.is_scalar else "values of each family"
    if isinstance(choice, Amount | Style):
        return str(choice.value)
    is_letter = place.number.kind is Kind.CHARACTER and 32 < choice < 127
    return code(chr(int(choice))) if is_letter else f"{choice:g}"


def on_build(program: Program, built: Code) -> Iterator[str]:
    subject = program.subject
    loop, copy = subject.loop, built.copy
    if subject.others:
        name = code(subject.analysis.unit.function_name(subject.function))
        yield f"the loop is in {subject.others + 1} instantiations, of which {name} was measured"
    elif copy and (copy.verdict, copy.width) != (loop.verdict, loop.width):
        yield (
            f"the function was compiled to be called by itself, and there the loop is "
            f"{_verdict(copy.verdict, copy.width)}; in the file as a whole it is "
            f"{_verdict(loop.verdict, loop.width)}"
        )
    if files := [code(each.unit.source.path.name) for each in program.parts[1:]]:
        yield f"functions from {listed(files)} were compiled in"
    if built.assumed_absent:
        yield (
            "the flags promise that there is no NaN or no infinity, so inputs that hold or give "
            "one were left out unless you set them"
        )


def _verdict(verdict: str, width: int | None) -> str:
    return f"{verdict} at width {width}" if width else verdict


def on_inputs(maker: Maker, sized: Sequence[Observation]) -> Iterator[str]:
    seen = sized[-1]
    touched = [each for each in seen.sample.extents if seen.touched(each)]
    if sum(each.is_array and not each.symbol for each in touched) > 1:
        yield "each pointer or array had a buffer of its own, so overlap was not tried"
    if early := [code(each.name) for each in touched if seen.sample.extents[each].lead]:
        yield f"the function reaches before the start of {listed(early)}, so room was left there"
    if blind := [code(name) for region, name in maker.memory.undriven if region in touched]:
        yield f"no values could be made for {listed(blind)}: zeros were used, and not compared"
    if any(each.record.undefined for each in sized):
        yield (
            "these inputs overflow a signed integer, a shift or a conversion, which is undefined "
            "and may itself cause a difference; narrow them with `--set NAME=LO:HI`"
        )


def on_timing(program: Program, seen: Observation) -> Iterator[str]:
    own, everything = seen.record.iterations, seen.record.all_iterations
    name = code(program.subject.loop.function)
    if everything > own:
        yield (
            f"times are for all of {name}, which runs other loops too: this one made "
            f"{own:,} of the {everything:,} iterations at the largest size"
        )
    else:
        yield f"times are for one call of {name}, repeated on the same inputs"
