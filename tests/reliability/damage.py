"""Seeded damage to real text. LANEWISE_TEST_SEEDS=100 runs a longer campaign."""

import os
import re
from pathlib import Path

SEEDS = range(int(os.environ.get("LANEWISE_TEST_SEEDS", "1")))
EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.[cf]*"))

_TOKEN = re.compile(r"\w+|\s+|.")
_AWKWARD = [*"(){}[]<>;:,&!#$%@*=-./?'\"\\\n\t\f\r İß²٣😀\u2028\x85", "/*", "*/", "//", "\\\n"]
_AWKWARD += ["&\n", "\n     &", 'R"x(', "''", '""', "0", "-1", "1e999", "9" * 5000, "\ud800"]


def tokens(text):
    return _TOKEN.findall(text)


def damaged(random, text, vocabulary=()):
    """Return the text after a few slips: a cut, or tokens dropped, moved, repeated or added."""
    pieces = tokens(text)
    for _ in range(random.choice([1, 1, 2, 3, 8])):
        start = random.randrange(len(pieces) + 1)
        end = start + random.choice([1, 1, 1, 2, 5, 30])
        other = random.randrange(len(pieces) + 1)
        match random.randrange(7):
            case 0:
                del pieces[start:]
            case 1:
                del pieces[start:end]
            case 2:
                pieces[start:start] = pieces[other : other + end - start]
            case 3:
                pieces[start:end] = pieces[other : other + 1]
            case 4:
                pieces[start : start + 1] = [random.choice(_AWKWARD)]
            case 5:
                pieces.insert(start, random.choice(_AWKWARD))
            case 6:
                pieces.insert(start, random.choice(vocabulary or _AWKWARD))
    return "".join(pieces)


def half_typed(random, text):
    """Return the text cut short, less one token, or less the rest of one line."""
    pieces = tokens(text)
    at = random.choice([index for index, piece in enumerate(pieces) if piece.strip()])
    before, after = "".join(pieces[:at]), "".join(pieces[at + 1 :])
    later_lines = "".join(after.partition("\n")[1:])
    return before + random.choice(["", after, after, later_lines])


def assert_inside(source, span):
    assert 1 <= span.line <= span.end_line <= len(source.lines), span
    assert 1 <= span.column <= len(source.line(span.line)) + 1, span
    assert 1 <= span.end_column <= len(source.line(span.end_line)) + 1, span
    assert (span.line, span.column) <= (span.end_line, span.end_column), span


def try_all(texts, check):
    """Run `check` on each text, and name the one that fails."""
    for text in texts:
        try:
            check(text)
        except Exception as error:
            error.add_note(f"the input was {text!r}")
            raise
