"""Which functions can change what the optimizer makes of another."""

import re
from collections import defaultdict
from collections.abc import Iterable

from lanewise.ir.instruction import NAME
from lanewise.ir.module import Module
from lanewise.ir.tokens import unquote

_SYMBOL = re.compile(rf"@({NAME})")
_LOCAL = ("internal ", "private ")


class Influence:
    """A symbol depends on all that it refers to. One that only this file can see also depends on
    all that refers to it, since the optimizer then knows every call, and every store."""

    def __init__(self, module: Module) -> None:
        self._needs: dict[str, set[str]] = defaultdict(set)
        texts = {unquote(name[1:]): text for name, text in module.globals.items()}
        local = {name for name, text in texts.items() if _is_local_variable(text)}
        for function in module.definitions:
            texts[function.name] = "\n".join(module.lines[function.start : function.end])
            if function.header.removeprefix("define ").startswith(_LOCAL):
                local.add(function.name)
        for name, text in texts.items():
            for other in map(unquote, set(_SYMBOL.findall(text))):
                self._needs[name].add(other)
                if other in local:
                    self._needs[other].add(name)

    def closure(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        pending = list(found)
        while pending:
            new = self._needs.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found


def _is_local_variable(definition: str) -> bool:
    """A constant, such as a string, ties nothing together unless it is a table of symbols."""
    if not definition.startswith(_LOCAL):
        return False
    return " constant " not in definition or "ptr @" in definition
