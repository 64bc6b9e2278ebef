"""The ways to compile a header, best first."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lanewise.errors import LanewiseError
from lanewise.headers.choice import ranked_includers
from lanewise.headers.graph import IncludeGraph, include_graph
from lanewise.headers.selection import uses_loop_macro
from lanewise.headers.text import Skimmed, may_loop
from lanewise.project.layout import project_root
from lanewise.report import Language
from lanewise.source import NO_INCLUDER, Source, load_source
from lanewise.store import trace

if TYPE_CHECKING:
    from lanewise.pipeline import Job

MOST_INCLUDERS = 3


class Survey(NamedTuple):
    """All that a header's plan takes from the rest of the project."""

    includers: dict[str, bool]  # The best first, each with whether it uses the header's code.
    may_have_loops: bool


def survey(header: Source, graph: IncludeGraph) -> Survey:
    best = ranked_includers(header, graph)[:MOST_INCLUDERS]
    includers = {str(each.path): bool(each.uses or each.is_indirect_user) for each in best}
    return Survey(includers, _may_have_loops(header, graph))


def plan_header(header: Source, plan: "Callable[[Source], Job]", root: Path | None) -> "Job":
    """Return the job for the best includer, which holds the others. `plan` plans any source."""
    root = project_root(header.path, root)
    around = survey(header, include_graph(header.path, root))
    trace.answered(around, "includers", header.path, root)
    users: list[Job] = []
    others: list[Job] = []
    for path, is_user in around.includers.items():
        trace.read(Path(path))
        try:
            includer = load_source(Path(path))
        except LanewiseError:
            continue  # It is not text, which its own report says.
        (users if is_user else others).append(_borrowing(header, plan(includer)))
    if users or others:
        # An includer's flags and language are still the best guess if it does not compile.
        model = (users + others)[0]
        alone = [replace(model, source=replace(model.source, includer=NO_INCLUDER))]
    else:
        guesses = (replace(header, language=each) for each in _likely_languages(header))
        alone = [plan(replace(guess, includer=NO_INCLUDER)) for guess in guesses]
    first, *rest = users + others + alone
    # More builds add only copies of loops.
    companions = users[1:] if around.may_have_loops else []
    return replace(first, companions=tuple(companions), fallbacks=tuple(rest[len(companions) :]))


def _may_have_loops(header: Source, graph: IncludeGraph) -> bool:
    text = Skimmed(header.text)
    return may_loop(text.code) or uses_loop_macro(header.path, text, graph)


def _borrowing(header: Source, job: "Job") -> "Job":
    includer = job.source
    source = replace(header, language=includer.language, includer=includer.path)
    return replace(job, source=source)


def _likely_languages(header: Source) -> list[Language]:
    if header.language is Language.CXX or Skimmed(header.text).looks_like_cxx:
        return [Language.CXX]
    return [Language.C, Language.CXX]
