"""Declaring a local variable of the same type as a variable or element that exists."""

import re

from lanewise.fixes.editing import writing
from lanewise.ir.instruction import Instruction
from lanewise.ir.metadata import Metadata
from lanewise.ir.module import Function
from lanewise.loops.locate import SourceLoop
from lanewise.report import Edit, Language
from lanewise.syntax.fortran_forms import Form
from lanewise.syntax.fortran_text import read_fortran
from lanewise.unit import Unit

_TRANSPARENT = re.compile(r"DW_TAG_(pointer|array|const|restrict)_type")
_VARIABLE = re.compile(r"!DI(Local|Global)Variable\(|tag: DW_TAG_member")
_BITS = {"float": "32", "double": "64"}
_TYPE = re.compile(r"(real|integer|doubleprecision)(\*\d+)?")
_LEADING = ("use", "import", "implicit")
_UNSUITABLE = re.compile(r"save$|block$|associate\(|select(type|rank)\(")
_NESTED = re.compile(r"(abstract)?interface|type(?!\()")


def c_type(unit: Unit, function: Function, name: str, store: Instruction) -> str | None:
    """Spell the type of what `store` writes through `name`, with its typedef if it has one."""
    if unit.source.language is not Language.C:
        return "auto"
    metadata = unit.module.metadata
    last = re.findall(r"\w+", name)[-1]
    spellings = set()
    for reference, text in metadata.nodes.items():
        if f'name: "{last}"' in text and _VARIABLE.search(text):
            fields = metadata.fields(reference)
            if "Local" not in text[:30] or _owner(metadata, reference) == function.subprogram:
                element = _element(metadata, fields.get("type") or fields.get("baseType"))
                spellings.add(element if element and _fits(metadata, element, store) else None)
    names = {metadata.fields(each).get("name") for each in spellings if each}
    if len(names) == 1 and None not in spellings:
        return names.pop()
    return store.type if store.type in _BITS else None


def _owner(metadata: Metadata, reference: str | None) -> str | None:
    while reference and "!DISubprogram(" not in metadata.nodes.get(reference, ""):
        reference = metadata.fields(reference).get("scope")
    return reference


def _element(metadata: Metadata, reference: str | None) -> str | None:
    while _TRANSPARENT.fullmatch(metadata.fields(reference).get("tag", "")):
        reference = metadata.fields(reference).get("baseType")
    return reference


def _fits(metadata: Metadata, reference: str | None, store: Instruction) -> bool:
    while metadata.fields(reference).get("tag") == "DW_TAG_typedef":
        reference = metadata.fields(reference).get("baseType")
    fields = metadata.fields(reference)
    is_float = fields.get("encoding") == "DW_ATE_float"
    same_size = fields.get("size") == _BITS.get(store.type, store.type[1:])
    return "encoding" in fields and same_size and is_float == (store.type in _BITS)


def fortran_declaration(
    unit: Unit, loop: SourceLoop, name: str, like: str, is_float: bool
) -> Edit | None:
    """Declare `name` just after `like`, or else at the top of the procedure."""
    procedure = unit.outline.function_at(*loop.start)
    if procedure is None:
        return None
    read = read_fortran(unit.source.text, unit.fixed_form, unit.line_length)
    first, last = read.positions.range(procedure.span)[0], read.positions.range(loop.span)[0]
    forms = [Form(each) for each in read.statements[0] if first < each.end <= last]
    # A bare `save` would share the variable between threads. The others may redefine `like`.
    if not forms or any(_UNSUITABLE.match(each.keywords) for each in forms):
        return None
    root = like.partition("%")[0].strip().lower()
    declaration = next((each for each in _own(forms[1:]) if root in _declared(each)), None)
    leading = [each for each in _own(forms[1:]) if each.keywords.startswith(_LEADING)]
    anchor = declaration or (leading or forms[:1])[-1]
    keyword = writing.keyword_case(unit, loop, "real(kind(" if is_float else "integer(kind(")
    spelled = _type_of(anchor) if declaration and "%" not in like else None
    separator = " " if unit.fixed_form else " :: "
    place = read.positions.span(*anchor.statement.range())
    after = unit.source.line(place.end_line)[place.end_column - 1 :].strip()
    if after.startswith(";") or len(read.views) > 1:
        return None
    indent = writing.indentation(unit, place.line if anchor is not forms[0] else loop.span.line)
    text = f"{spelled or f'{keyword}{like}))'}{separator}{name}"
    return writing.lines_after(unit, place.end_line, writing.statement_lines(unit, indent, text))


def _own(forms: list[Form]) -> list[Form]:
    """Leave out what interface blocks and type definitions hold."""
    kept, depth = [], 0
    for form in forms:
        depth += bool(_NESTED.match(form.keywords))
        kept += [] if depth else [form]
        depth -= form.keywords.startswith(("endinterface", "endtype"))
    return kept


def _type_end(form: Form) -> int | None:
    found = _TYPE.match(form.keywords) or re.match(r"type|class", form.keywords)
    if not found:
        return None
    return form.closers[found.end()] + 1 if found.end() in form.closers else found.end()


def _type_of(form: Form) -> str | None:
    return form.statement.spelled(0, _type_end(form)) if _TYPE.match(form.keywords) else None


def _declared(form: Form) -> list[str]:
    start = _type_end(form)
    if start is None:
        return []
    start = form.code.index("::") + 2 if "::" in form.code else start
    items = map(form.text, form.items(start, len(form.code)))
    # `x*8` has a type of its own, which the statement's would not describe.
    return [found[1] for each in items if (found := re.match(r"(\w+)(\(.*\))?($|=)", each))]
