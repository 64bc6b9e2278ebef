"""No regular expression may take exponential time, whatever the user's text."""

import ast
import importlib
import re
from pathlib import Path
from re import _parser  # The only way to see a pattern's structure.

import pytest

ROOT = Path(__file__).parents[2]


def all_patterns():
    """Yield those that are compiled when a module loads, and the literal ones in its functions."""
    for root in ("analysis", "cli", "server"):
        for path in sorted((ROOT / root).rglob("*.py")):
            text = path.read_text(encoding="utf-8")
            if not re.search(r"^import re$", text, re.M):
                continue
            name = ".".join(path.relative_to(ROOT / root).with_suffix("").parts)
            values = vars(importlib.import_module(name)).values()
            yield from ((name, each) for each in values if isinstance(each, re.Pattern))
            for node in ast.walk(ast.parse(text)):
                match node:
                    case ast.Call(ast.Attribute(ast.Name("re"), use), [ast.Constant(pattern), *_]):
                        if use not in ("escape", "compile"):
                            yield name, re.compile(pattern)


def parts_of(kind, value):
    if kind.name.endswith("REPEAT") or kind.name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT"):
        return [value[-1]]
    if kind.name == "ATOMIC_GROUP":
        return [value]
    return value[1] if kind.name == "BRANCH" else []


def backtracks_without_bound(kind, value):
    return kind.name in ("MAX_REPEAT", "MIN_REPEAT") and value[1] == _parser.MAXREPEAT


def can_be_just_a_repeat(items):
    """Then a repeat around it can split one run of characters in any way."""
    for at, (kind, value) in enumerate(items):
        if items[:at].getwidth()[0] or items[at + 1 :].getwidth()[0]:
            continue
        if backtracks_without_bound(kind, value):
            return True
        is_open = kind.name in ("SUBPATTERN", "BRANCH", "MAX_REPEAT", "MIN_REPEAT")
        if is_open and any(map(can_be_just_a_repeat, parts_of(kind, value))):
            return True
    return False


def is_explosive(items):
    return any(
        (backtracks_without_bound(kind, value) and can_be_just_a_repeat(part)) or is_explosive(part)
        for kind, value in items
        for part in parts_of(kind, value)
    )


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [(r"x(\w+\s*)+;", True), (r"(?:[^(]+|\(\))*", True), (r"(\w+,)*", False), (r"(\w++)*", False)],
)
def test_the_check_knows_the_usual_shapes(pattern, expected):
    assert is_explosive(_parser.parse(pattern)) is expected


def test_no_pattern_repeats_a_bare_repeat():
    patterns = list(all_patterns())
    assert len(patterns) > 100
    trees = ((name, each, _parser.parse(each.pattern, each.flags)) for name, each in patterns)
    assert [(name, each.pattern) for name, each, tree in trees if is_explosive(tree)] == []
