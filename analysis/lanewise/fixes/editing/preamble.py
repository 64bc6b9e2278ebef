"""Putting declarations before a C or C++ loop, with whatever braces that takes."""

import re

from lanewise.fixes.editing import writing
from lanewise.loops.locate import SourceLoop
from lanewise.report import Edit, Span
from lanewise.syntax.c_text import read_c
from lanewise.unit import Unit

# These have to stay first in their block.
_FOR_THE_BLOCK = re.compile(r"STDC|clang fp|float_control")
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|el|endif)", re.M)


def is_c89(unit: Unit) -> bool:
    return (unit.compiled.invocation.value("-std=") or "").endswith(("89", "90", "199409"))


def declared_before(
    unit: Unit, loop: SourceLoop, lines: list[str]
) -> tuple[list[Edit], list[Edit]] | None:
    """Return the edits before the loop and after it, or None if an `#if` is in the way."""
    whole = _with_its_directives(unit, loop)
    if whole is None:
        return None
    read = read_c(unit.source.text)
    start, end = read.positions.range(whole)
    lead = len(read.code[:start].rstrip())
    in_block = writing.is_in_block(unit, whole) and (not is_c89(unit) or read.code[lead - 1] == "{")
    if not writing.starts_line(unit, whole):
        opening, closing = ("", "") if in_block else ("{ ", " }")
        inline = writing.insert_before(whole, f"{opening}{' '.join(lines)} ")
        return [inline], [writing.insert_after(whole, closing)] if closing else []
    indent = writing.indentation(unit, loop.span.line)
    declarations = writing.lines_before(whole.line, (indent + each for each in lines))
    if in_block:
        return [declarations], []
    if read.code[lead - 1] in ";{}:" or _CONDITIONAL.search(unit.source.text, lead, start):
        # A block of its own, as C89 and a label need.
        step = writing.indent_step(unit, loop)
        opening_lines = [indent + "{", *(indent + step + each for each in lines)]
        before = [writing.lines_before(whole.line, opening_lines)]
        before += writing.indented(unit, whole, step)
    else:
        parent = read.positions.span(lead, lead)
        indent = writing.indentation(unit, unit.statement_at((parent.line, parent.column - 1)).line)
        before = [Edit(parent, " {"), declarations]
    if read.code[end:].partition("\n")[0].strip():
        return before, [writing.insert_after(whole, " }")]
    return before, [writing.lines_after(unit, whole.end_line, [indent + "}"])]


def _with_its_directives(unit: Unit, loop: SourceLoop) -> Span | None:
    """Include the `#ifdef` around a directive, since the declarations must not depend on it."""
    spans = [loop.span]
    for annotation in reversed(loop.annotations):
        if _FOR_THE_BLOCK.match(annotation.text):
            break
        spans.append(annotation.span)
    line, column = min(spans).line, min(spans).column
    code = read_c(unit.source.text).code.split("\n")
    while True:
        words = _CONDITIONAL.findall("\n".join(unit.source.lines[line - 1 : loop.span.line - 1]))
        if words.count("if") == words.count("endif") and words[:1] in ([], ["if"]):
            return Span(line, column, loop.span.end_line, loop.span.end_column)
        if line == 1 or code[line - 2].strip():
            return None
        line, column = line - 1, 1
