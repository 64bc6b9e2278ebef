"""A file's text with the bodies of unrelated functions blanked, every position kept."""

import re
from weakref import WeakKeyDictionary

from lanewise.analysis import Analysis
from lanewise.ir.module import Function, Module
from lanewise.report import Span
from lanewise.slices.influence import Influence
from lanewise.syntax import FunctionSyntax
from lanewise.syntax.c_text import read_c
from lanewise.syntax.positions import Range, blank
from lanewise.unit import Unit

# What such a body says can matter to code that never calls it.
_TELLING_HEAD = re.compile(r"\b(?:auto|constexpr|consteval|decltype)\b")
_TELLING_BODY = re.compile(r"^[ \t]*#(?![ \t]*pragma[ \t]+(?:omp|clang|unroll|GCC ivdep)\b)", re.M)

_influences: WeakKeyDictionary[Module, Influence] = WeakKeyDictionary()


def sliced(analysis: Analysis, place: Span) -> str | None:
    """Return a text that compiles the function at `place` as the whole file does.

    That includes the copies that were inlined elsewhere. Return None if nothing can be left out.
    """
    unit = analysis.unit
    subject = unit.outline.function_at(place.line, place.column)
    if unit.is_fortran or unit.source.includer or subject is None:
        return None
    compiled = _compiled_from(unit)
    own = [each for syntax, some in compiled.items() if _nests(syntax, subject) for each in some]
    if not own:
        return None
    instances = analysis.study.before.instances
    roots = {each.name for each in own}
    roots |= {instance.host for each in own for instance in instances.get(each, ())}
    if unit.module not in _influences:
        _influences[unit.module] = Influence(unit.module)
    needed = _influences[unit.module].closure(roots)
    kept = [syntax for syntax, some in compiled.items() if any(f.name in needed for f in some)]
    spare = (each for each in compiled if not any(_nests(each, other) for other in kept))
    bodies = [body for each in spare if (body := _body(unit, each))]
    return blank(unit.source.text, bodies) if bodies else None


def _nests(one: FunctionSyntax, other: FunctionSyntax) -> bool:
    return one.span.encloses(other.span) or other.span.encloses(one.span)


def _compiled_from(unit: Unit) -> dict[FunctionSyntax, list[Function]]:
    compiled: dict[FunctionSyntax, list[Function]] = {}
    for function in unit.functions:
        places = filter(None, map(unit.position, function.instructions))
        if syntax := next(filter(None, (unit.outline.function_at(*at) for at in places)), None):
            compiled.setdefault(syntax, []).append(function)
    return compiled


def _body(unit: Unit, function: FunctionSyntax) -> Range | None:
    """Return what lies between the braces, if that can go."""
    ends = function.span.end_line, function.span.end_column
    blocks = (each for each in unit.outline.blocks if (each.end_line, each.end_column) == ends)
    block = min(blocks, default=None)
    if block is None or function.template:
        return None
    read = read_c(unit.source.text)
    first, _ = read.positions.range(function.span)
    start, end = read.positions.range(block)
    if _TELLING_HEAD.search(read.code, first, start):
        return None
    return None if _TELLING_BODY.search(unit.source.text, start, end) else (start + 1, end - 1)
