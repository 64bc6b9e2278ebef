"""Fortran's `contiguous`, on assumed-shape arrays and pointers whose stride is unknown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lanewise.describe.markdown import code
from lanewise.describe.phrases import listed
from lanewise.directives.clauses import split_outside_brackets
from lanewise.fixes import writing
from lanewise.fixes.candidate import Candidate, Declined, Proposal, Subject
from lanewise.fixes.registry import fix_kind
from lanewise.memory.indices import indices_of, mentions, subscripts
from lanewise.report import CauseKind, Edit
from lanewise.syntax.fortran_forms import NAME, Form
from lanewise.syntax.fortran_scopes import Scope, find_scopes, unit_name
from lanewise.syntax.fortran_text import read_fortran
from lanewise.unit import Unit

_SPECIFIES = re.compile(
    r"(?:integer|real|complex|logical|character|doubleprecision|doublecomplex|byte)"
    r"(?:\*\d+|\*?\(\))?|(?:type|class|intent)\(\)"
    r"|dimension|pointer|allocatable|target|contiguous|volatile|asynchronous|value|optional"
)
_ENTITY = re.compile(NAME)
_FREE_FORM_LIMIT = 132


@dataclass(frozen=True)
class _Mention:
    """What one specification statement says of a name."""

    form: Form
    attributes: frozenset[str]
    shape: str | None
    names: tuple[str, ...]  # All that the statement declares.
    colons: int | None  # Where its `::` is, if it declares a type.


@dataclass(frozen=True)
class _Array:
    spelled: str
    name: str
    scope: Scope
    mentions: tuple[_Mention, ...]

    @property
    def attributes(self) -> set[str]:
        return {word for each in self.mentions for word in each.attributes}

    @property
    def may_have_gaps(self) -> bool:
        shapes = [each.shape for each in self.mentions if each.shape]
        is_open = any(split_outside_brackets(each, ",")[0].endswith(":") for each in shapes)
        return is_open and self.attributes.isdisjoint(("allocatable", "contiguous"))


class _File:
    """The statements as one set of `#if` branches shows them."""

    def __init__(self, unit: Unit, view: int) -> None:
        read = read_fortran(unit.source.text, unit.fixed_form, unit.line_length)
        self.positions = read.positions
        self.forms = [Form(each) for each in read.statements[view]]
        self.scopes = find_scopes(self.forms)

    def around(self, offset: int) -> list[Scope]:
        """Return the scopes around a place, the innermost first."""
        return [
            each
            for each in reversed(self.scopes)
            if self.forms[each.first].statement.start
            <= offset
            < self.forms[each.last].statement.end
        ]

    def name_of(self, scope: Scope) -> str:
        return unit_name(self.forms[scope.first]) or ""

    def dummies(self, scope: Scope) -> list[str]:
        head = rf"(?:subroutine|function){self.name_of(scope).lower()}\(([^)]*)"
        found = re.search(head, self.forms[scope.first].code)
        return found[1].split(",") if found and scope.kind == "procedure" else []

    def namesakes(self, scope: Scope) -> list[Scope]:
        """Return the interface bodies that describe a procedure."""
        is_external = len(self.around(self.forms[scope.first].statement.start)) == 1
        is_separate = self.forms[scope.first].code.startswith("module")
        name = self.name_of(scope).lower()
        blocks = [each for each in self.scopes if each.kind == "interface"]
        return [
            each
            for each in self.scopes
            if (is_external or is_separate) and each.kind == "procedure" and each is not scope
            if self.name_of(each).lower() == name
            if any(block.first < each.first < block.last for block in blocks)
        ]

    def declared(self, scope: Scope, name: str, spelled: str) -> _Array | None:
        inner = [each for each in self.scopes if scope.first < each.first <= scope.last]
        own = (
            self.forms[index]
            for index in range(scope.first, scope.last)
            if not any(each.first <= index <= each.last for each in inner)
            if index > scope.first or scope.kind == "program"
        )
        found = tuple(filter(None, (_mention(form, name) for form in own)))
        return _Array(spelled, name, scope, found) if found else None

    def lookup(self, offset: int, spelled: str) -> _Array | None:
        name = spelled.lower().rpartition("%")[2].strip()
        if "%" in spelled:
            types = (each for each in self.scopes if each.kind == "type")
            components = list(filter(None, (self.declared(e, name, spelled) for e in types)))
            return components[0] if len(components) == 1 else None
        for scope in self.around(offset):
            for each in (scope, *self.namesakes(scope)):
                if array := self.declared(each, name, spelled):
                    return array
        return None


def _mention(form: Form, name: str) -> _Mention | None:
    text = form.code
    if not form.keywords or name not in text:
        return None
    outline = form.top_level(0, len(text))
    keyword = _SPECIFIES.match(outline)
    if keyword is None:
        return None
    # Find the same place in the code, with what the parentheses hold.
    start = 0
    for _ in range(outline.index("::") if "::" in outline else keyword.end()):
        start = form.closers.get(start, start + 1)
    head = split_outside_brackets(text[:start], ",")
    entities = split_outside_brackets(text[start:].removeprefix("::"), ",")
    names = tuple(found[0] if (found := _ENTITY.match(each)) else "" for each in entities)
    if name not in names:
        return None
    own = entities[names.index(name)].removeprefix(name)
    shared = (each.removeprefix("dimension") for each in head if each.startswith("dimension("))
    shape = own if own.startswith("(") else next(shared, None)
    words = frozenset(each.partition("(")[0] for each in head)
    declares_type = re.match(r"(?!intent)(?:inte|real|com|log|cha|dou|byte|type|class)", text)
    colons = start if declares_type and "::" in outline else None
    return _Mention(form, words, subscripts(shape)[0] if shape else None, names, colons)


@fix_kind
def propose(subject: Subject) -> Iterator[Proposal]:
    unit = subject.unit
    names = list(dict.fromkeys(_strided(subject))) if unit.is_fortran else []
    if not names:
        return
    read = read_fortran(unit.source.text, unit.fixed_form, unit.line_length)
    offset, _ = read.positions.range(subject.source.span)
    edits: dict[Edit, None] = {}
    shown: tuple[_File, list[_Array]] | None = None
    for file in (_File(unit, view) for view in range(len(read.statements))):
        found = (file.lookup(offset, name) for name in names)
        arrays = [each for each in found if each and each.may_have_gaps]
        if not arrays:
            continue
        shown = shown or (file, arrays)
        if reason := next(
            (text for each in arrays for text in _objections(file, each, arrays)), None
        ):
            yield Declined(_action(arrays), reason)
            return
        twins = [twin for each in arrays for twin in _twins(file, each)]
        edits |= dict.fromkeys(_edits(unit, file, [*arrays, *twins]))
    if shown:
        promise = _promise(*shown)
        yield Candidate(
            "contiguous", _action(shown[1]), (*edits,), assumes=promise, repeatable=True
        )


def _strided(subject: Subject) -> Iterator[str]:
    """Yield the arrays with a stride, less those that the loop crosses by a later subscript."""
    unit = subject.unit
    counters = [each.name for each in indices_of(unit, subject.source)]
    for cause in subject.causes(CauseKind.STRIDE):
        texts = [unit.source.excerpt(each.span).lower() for each in cause.related]
        for name in cause.symbols:
            own = [e.removeprefix(name.lower()) for e in texts if e.startswith(name.lower())]
            later = [" ".join(subscripts(each)[1:]) for each in own]
            if len(counters) != 1 or not any(mentions(unit, each, counters[0]) for each in later):
                yield name


def _action(arrays: list[_Array]) -> str:
    return f"declare {listed(code(each.spelled) for each in arrays)} `contiguous`"


def _promise(file: _File, arrays: list[_Array]) -> str:
    pointers = [code(each.spelled) for each in arrays if "pointer" in each.attributes]
    dummies = [code(each.spelled) for each in arrays if "pointer" not in each.attributes]
    promises = []
    if dummies:
        promises.append(
            f"callers pass contiguous arrays as {listed(dummies)}, or can afford a copy"
        )
    if pointers:
        promises.append(f"every target of {listed(pointers)} is contiguous")
    owners = [each.scope for each in arrays if each.name in file.dummies(each.scope)]
    if owners:
        name = code(file.name_of(owners[0]))
        promises.append(f"any interface block for {name} in another file is changed to match")
    return ", and that ".join(promises)


def _objections(file: _File, array: _Array, wanted: list[_Array]) -> Iterator[str]:
    name = code(array.spelled)
    if "pointer" not in array.attributes:
        for word in sorted(array.attributes & {"target", "volatile", "asynchronous"}):
            yield f"{name} is declared {code(word)}, so a copy of it would not do"
        return
    if array.scope.kind == "type" and not _is_only(array.mentions[0], wanted):
        yield f"{name} shares its declaration with other components; give it one of its own"
    assignment = re.compile(rf"(?:^|[%)]){array.name}(?:\([^=]*\))?=>(.*)")
    for form in (
        file.forms[array.scope.first : array.scope.last] if _is_local(array) else file.forms
    ):
        found = assignment.search(form.code)
        if found and _has_gaps(found[1]):
            line = file.positions.line(form.statement.start)
            yield f"line {line} points {name} at a section that is not contiguous"


def _is_local(array: _Array) -> bool:
    return array.scope.kind not in ("type", "module")


def _has_gaps(target: str) -> bool:
    """Is it a section with a stride, a partial column, or one component of many elements?"""
    *owners, last = split_outside_brackets(target, "%")
    if any(":" in each for each in owners):
        return True
    parts = [split_outside_brackets(each, ":") for each in subscripts(last)]
    ranges = [at for at, each in enumerate(parts) if len(each) > 1]
    strided = any(each[2:] not in ([], ["1"]) for each in parts)
    return strided or (bool(ranges) and any(each != ["", ""] for each in parts[: ranges[-1]]))


def _twins(file: _File, array: _Array) -> Iterator[_Array]:
    """Yield the same argument in the file's interface blocks, where it may have another name."""
    dummies = file.dummies(array.scope)
    for scope in file.namesakes(array.scope) if array.name in dummies else ():
        names = file.dummies(scope)
        if len(names) == len(dummies):
            name = names[dummies.index(array.name)]
            twin = file.declared(scope, name, array.spelled if name == array.name else name)
            yield from [twin] if twin and twin.may_have_gaps else []


def _is_only(mention: _Mention, arrays: list[_Array]) -> bool:
    """Does the statement declare a type for these arrays and for nothing else?"""
    names = {e.name for e in arrays if any(other.form is mention.form for other in e.mentions)}
    return mention.colons is not None and names.issuperset(mention.names)


def _edits(unit: Unit, file: _File, arrays: list[_Array]) -> Iterator[Edit]:
    groups: dict[Form, tuple[_Mention, list[str]]] = {}
    for array in arrays:
        shaping = next(each for each in array.mentions if each.shape)
        groups.setdefault(shaping.form, (shaping, []))[1].append(array.spelled)
    limit = (unit.line_length if unit.fixed_form else 0) or _FREE_FORM_LIMIT
    for mention, names in groups.values():
        statement = mention.form.statement
        word = "CONTIGUOUS" if statement.spelled(0, 1).isupper() else "contiguous"
        if mention.colons and _is_only(mention, arrays):
            _, end = statement.range(0, mention.colons)
            place = file.positions.span(end, end)
            line = unit.source.line(place.line).expandtabs(6)
            if len(line) + len(word) + 2 <= limit or "%" in names[0]:
                yield Edit(place, f", {word}")
                continue
        span = file.positions.span(*statement.range())
        indent = writing.indentation(unit, span.line)
        lines = writing.statement_lines(unit, indent, f"{word} :: {', '.join(names)}")
        if unit.source.line(span.end_line)[span.end_column - 1 :].lstrip().startswith(";"):
            yield writing.insert_after(span, f"; {word} :: {', '.join(names)}")
        else:
            yield writing.lines_after(unit, span.end_line, lines)
