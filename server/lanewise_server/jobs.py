"""The kinds of work that engines do. See `engines.wire.Job`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise.errors import LanewiseError
from lanewise.report import Attempt, CodeForm, CostEstimate, FileReport, Finding, Fix, Loop
from lanewise_server.engines.wire import Context
from lanewise_server.packing import PackedStep, packed_loops, without_bulk
from lanewise_server.sessions import SessionRef, held, saved

if TYPE_CHECKING:
    from lanewise.request import Request

# Saving a session would delay the next keystroke, so it is done only if much would be lost.
_WORTH_SAVING_SECONDS = 1.0


@dataclass(frozen=True)
class Subject:
    """A buffer and how to build it: a `Request`, whose module the server does not import."""

    path: Path
    text: str
    flags: Sequence[str] = ()
    build_dir: Path | None = None
    root: Path | None = None
    targets: Sequence[str] = ()

    def request(self, compiler: str | None = None) -> "Request":
        from lanewise.request import Request

        return Request(**vars(self), compiler=compiler)

    def keywords(self, context: Context) -> dict[str, Any]:
        """Return what the functions of `lanewise.api` take after the path."""
        fields = {name: value for name, value in vars(self).items() if name != "path"}
        return fields | {"cancellation": context.cancellation}


class Fixable(NamedTuple):
    """A loop or a finding for which a search may find a fix."""

    key: str  # The loop's id, or the finding's fingerprint.
    line: int
    end_line: int


class Analyzed(NamedTuple):
    fixable: list[Fixable]
    saved: bytes | None


@dataclass(frozen=True)
class Analyze:
    """Its progress is perhaps a provisional `PackedStep`, and then the exact one."""

    subject: Subject
    session: SessionRef
    compiler: str | None = None

    def run(self, context: Context) -> Analyzed:
        from lanewise.fixes.finder import fixable

        started = time.monotonic()
        state, request = held(self.session), self.subject.request(self.compiler)
        state.latest = None
        for step in state.session.steps(request, context.cancellation):
            report = step.report
            if not step.provisional:
                context.commit()  # Or the next edit would cost the whole file again.
            loops = packed_loops(report, state.packed)
            seconds = time.monotonic() - started
            context.progress(
                PackedStep(without_bulk(report), loops, step.provisional, _manuals(report), seconds)
            )
        if report.failure:
            return Analyzed([], None)
        state.latest = self.subject.request(), report
        items = [
            Fixable(_key(each), each.span.line, each.span.end_line) for each in fixable(report)
        ]
        is_worth_saving = not self.session.saved or seconds > _WORTH_SAVING_SECONDS
        return Analyzed(items, saved(state.session) if is_worth_saving else None)


class Searched(NamedTuple):
    fixes: tuple[Fix, ...]  # Of the loop, if it was for one.
    tried: tuple[Attempt, ...]
    repairs: dict[str, tuple[Fix, ...]]  # All that are now known, by fingerprint.
    saved: bytes | None


@dataclass(frozen=True)
class Search:
    subject: Subject
    session: SessionRef
    key: str
    repairs: dict[str, tuple[Fix, ...]]  # From the earlier searches in this text.

    def run(self, context: Context) -> Searched:
        from lanewise.fixes.finder import fixable, with_found

        state, request = held(self.session), self.subject.request()
        newly_saved = None
        if state.latest is None or state.latest[0] != request:
            # Another engine did the analysis. This one catches up with the edits.
            state.latest = None
            *_, last = state.session.steps(request, context.cancellation)
            if last.report.failure:
                raise LanewiseError(last.report.failure.message)
            state.latest, newly_saved = (request, last.report), saved(state.session)
        report = state.latest[1]
        item = next((each for each in fixable(report) if _key(each) == self.key), None)
        if item is None:
            raise LanewiseError("a file that this one uses has changed; save this one")
        found = state.session.fixes(request, report, item, context.cancellation)
        known = (replace(f, fixes=self.repairs.get(f.fingerprint, ())) for f in report.findings)
        merged = with_found(replace(report, findings=tuple(known)), found)
        repairs = {each.fingerprint: each.fixes for each in merged.findings if each.fixes}
        return Searched(found.fixes, found.tried, repairs, newly_saved)


@dataclass(frozen=True)
class EstimateCosts:
    subject: Subject
    loop_id: str

    def run(self, context: Context) -> CostEstimate | None:
        from lanewise.api import estimate_costs

        arguments = self.subject.keywords(context)
        return estimate_costs(self.subject.path, self.loop_id, **arguments)


@dataclass(frozen=True)
class ListCode:
    subject: Subject
    loop_id: str
    form: CodeForm

    def run(self, context: Context) -> str:
        from lanewise.api import loop_code

        arguments = self.subject.keywords(context)
        return loop_code(self.subject.path, self.loop_id, self.form, **arguments)


def _key(item: Loop | Finding) -> str:
    return item.id if isinstance(item, Loop) else item.fingerprint


def _manuals(report: FileReport) -> tuple[tuple[str, str], ...]:
    from lanewise.rules.registry import all_rules

    names = {each.rule for each in report.findings} & all_rules().keys()
    return tuple((name, all_rules()[name].documentation) for name in names)
