"""Following each instruction through the optimizer.

Source positions cannot do that: a macro or a Fortran statement gives one position to many
instructions and loops. So the optimizer gets a module whose debug locations name front-end
instructions instead. Debug information never steers LLVM, so its decisions stay the same.

A mark's line is the module line of the first instruction of a statement, and its column counts
on from there. When LLVM merges two instructions of a statement it keeps the line, so the
statement is still known. A loop's mark is the line of its back branch, with `LOOP_COLUMN`.
"""

import re
from dataclasses import dataclass

from lanewise.ir.editor import Editor
from lanewise.ir.flow import NaturalLoop
from lanewise.ir.instruction import Instruction
from lanewise.ir.module import Function, Module
from lanewise.ir.variables import variables_of

LOOP_COLUMN = 65535  # The largest column that LLVM stores.
MARK_IN_TEXT = re.compile(r"\bmark:(\d+)(?::(\d+))?")

# Not inside a string, where an odd number of quotes would follow.
_DEBUG_ATTACHMENT = re.compile(r',? !(?:dbg|heapallocsite) !\d++(?=(?:[^"]*+"[^"]*+")*+[^"]*+$)')
_REFERENCE = re.compile(r"!\d+")

# The front-end calls through which code was inlined, innermost first, as module lines.
Context = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Origin:
    index: int  # The front-end instruction's line in its module.
    exact: bool  # If not, only its statement is known.
    context: Context


def marked_index(line: int, column: int) -> int:
    return line if column in (0, LOOP_COLUMN) else line + column - 1


class Provenance:
    """Reads the marks in a module that the optimizer has worked on."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._origins: dict[str | None, Origin | None] = {}
        self._contexts: dict[str | None, Context] = {}

    def origin(self, instruction: Instruction) -> Origin | None:
        return self.origin_at(instruction.location)

    def origin_at(self, reference: str | None) -> Origin | None:
        if reference not in self._origins:
            self._origins[reference] = self._read(reference)
        return self._origins[reference]

    def _read(self, reference: str | None) -> Origin | None:
        metadata = self.module.metadata
        location = metadata.location(reference)
        if location is None or location.line == 0:
            return None
        index = marked_index(location.line, location.column)
        return Origin(index, 0 < location.column < LOOP_COLUMN, self._context(location.inlined_at))

    def _context(self, inlined_at: str | None) -> Context:
        if inlined_at not in self._contexts:
            metadata = self.module.metadata
            context = []
            call = metadata.location(inlined_at)
            while call:
                context.append(marked_index(call.line, call.column))
                call = metadata.location(call.inlined_at)
            self._contexts[inlined_at] = tuple(context)
        return self._contexts[inlined_at]

    def loop_origins(self, loop: NaturalLoop) -> list[Origin]:
        """Return the front-end back branches that the loop's own metadata names."""
        starts = [self.module.metadata.loop_range(loop_id)[:1] for loop_id in loop.loop_ids]
        origins = [self.origin_at(start[0]) for start in starts if start]
        return [origin for origin in origins if origin]


def mark_module(module: Module) -> str:
    """Return the module with marks in place of its debug information."""
    return _Marker(module).text()


class _Marker:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.metadata = module.metadata
        self.editor = Editor(module)
        self.lines = self.editor.lines
        self.loop_marks: dict[str, str] = {}
        self.file = self.editor.add_node('!DIFile(filename: "mark", directory: "")')
        # LLVM crashes on a subprogram without a type when it removes a function's arguments.
        self.signature = self.editor.add_node("!DISubroutineType(types: !{null})")
        self.any_type = self.editor.add_node('!DIBasicType(name: "any")')
        self.unit = self.editor.add_node(
            f"distinct !DICompileUnit(language: DW_LANG_C, file: {self.file}, "
            "isOptimized: true, emissionKind: LineTablesOnly)"
        )

    def text(self) -> str:
        for function in self.module.definitions:
            if function.subprogram:
                self._mark_function(function)
            else:
                # Flang leaves locations in some OpenMP helpers that have no subprogram.
                for each in function.instructions:
                    self.lines[each.index] = _DEBUG_ATTACHMENT.sub("", each.text)
        self.lines[:] = filter(None, map(self._without_debug_information, self.lines))
        return self.editor.text

    def _mark_function(self, function: Function) -> None:
        scope = self.editor.add_node(
            f'distinct !DISubprogram(name: "f", file: {self.file}, type: {self.signature}, '
            f"spFlags: DISPFlagDefinition, unit: {self.unit})"
        )
        self.lines[function.start] = function.header.replace(
            f"!dbg {function.subprogram}", f"!dbg {scope}"
        )
        statement, source_line = 0, -1
        for instruction in function.instructions:
            location = self.metadata.location(instruction.location)
            line = location.line if location else source_line
            if not statement or line != source_line or instruction.index - statement > 60000:
                statement, source_line = instruction.index, line
            mark = _location(statement, instruction.index - statement + 1, scope)
            bare = _DEBUG_ATTACHMENT.sub("", instruction.text)
            self.lines[instruction.index] = f"{bare}, !dbg {mark}"
        for loop in function.flow.loops:
            self._mark_loop(loop, scope)
        self._keep_variables(function, scope)

    def _keep_variables(self, function: Function, scope: str) -> None:
        """Have LLVM track the names of the local scalars that loops assign to."""
        blocks = function.blocks
        repeated = [each for name in function.flow.innermost for each in blocks[name].instructions]
        assigned = {each.pointer for each in repeated if each.opcode == "store"}
        # A callee may assign to them too, as in `add(&total, x)`.
        assigned |= {value for each in repeated if each.is_call for value in each.values}
        for slot, name in variables_of(function).items() if assigned else ():
            alloca = function.definitions.get(slot)
            if slot in assigned and alloca and _holds_scalar(alloca) and _is_plain(name):
                fields = f'name: "{name}", scope: {scope}, type: {self.any_type}'
                variable = self.editor.add_node(f"!DILocalVariable({fields})")
                mark = _location(alloca.index, 1, scope)
                record = f"#dbg_declare(ptr {slot}, {variable}, !DIExpression(), {mark})"
                self.lines[alloca.index] += f"\n    {record}"

    def _mark_loop(self, loop: NaturalLoop, scope: str) -> None:
        if loop.loop_ids:
            for loop_id in loop.loop_ids:
                own = [b for b in loop.back_branches if b.attachments.get("llvm.loop") == loop_id]
                mark = _location(own[0].index, LOOP_COLUMN, scope)
                if self.loop_marks.setdefault(loop_id, mark) != mark:
                    self._unshare(loop_id, own, mark)
            return
        # A loop node that holds only a location counts as debug information too.
        mark = _location(loop.back_branches[0].index, LOOP_COLUMN, scope)
        loop_id = self.editor.add_node(f"distinct !{{{self.editor.next_node}, {mark}}}")
        for branch in loop.back_branches:
            if "!llvm.loop" not in self.lines[branch.index]:
                self.lines[branch.index] += f", !llvm.loop {loop_id}"

    def _unshare(self, loop_id: str, branches: list[Instruction], mark: str) -> None:
        """Flang gives one node to all loops with the same directives, but each needs its mark."""
        items = self.metadata.elements(loop_id)[1:]
        kept = [item for item in items if not self.metadata.is_debug_node(item)]
        fields = ", ".join([self.editor.next_node, mark, *kept])
        copy = self.editor.add_node(f"distinct !{{{fields}}}")
        for branch in branches:
            line = self.lines[branch.index]
            self.lines[branch.index] = re.sub(r"!llvm\.loop !\d+", f"!llvm.loop {copy}", line)

    def _without_debug_information(self, line: str) -> str:
        if line.startswith("    #dbg_"):
            return ""
        if line.startswith(("@", "declare")):
            return _DEBUG_ATTACHMENT.sub("", line)
        if not line.startswith("!"):
            return line
        name = line.partition(" ")[0]
        if name == "!llvm.dbg.cu":
            return f"{name} = !{{{self.unit}}}"
        if self.metadata.is_debug_node(name):
            return ""
        if name in self.loop_marks or any(
            map(self.metadata.is_debug_node, _REFERENCE.findall(line))
        ):
            return self._filtered_tuple(name)
        return line

    def _filtered_tuple(self, name: str) -> str:
        items = self.metadata.elements(name)
        items = [item for item in items if not self.metadata.is_debug_node(item)]
        if name in self.loop_marks:
            items.insert(1, self.loop_marks[name])
        distinct = "distinct " if self.metadata.nodes[name].startswith("distinct") else ""
        return f"{name} = {distinct}!{{{', '.join(items)}}}"


def _holds_scalar(slot: Instruction) -> bool:
    # Flang stores a complex number as a whole, and its type is the only literal pair.
    return slot.opcode == "alloca" and not slot.element_type.startswith(("[", "%"))


def _is_plain(name: str) -> bool:
    # Names that the compiler makes up, such as `.omp.iv` and `__begin1`, mean nothing to users.
    return name.isidentifier() and not name.startswith("__")


def _location(line: int, column: int, scope: str) -> str:
    return f"!DILocation(line: {line}, column: {column}, scope: {scope})"
