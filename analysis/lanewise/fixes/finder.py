"""The fixes for a file's loops and findings."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lanewise.errors import LanewiseError
from lanewise.fixes.goals import Repair, Vectorize
from lanewise.fixes.judging import rank
from lanewise.fixes.patch import Patch
from lanewise.fixes.registry import has_repairs
from lanewise.fixes.search import MOST_FIXES, search
from lanewise.fixes.trial import Trial, run_trial
from lanewise.pipeline import Examiner
from lanewise.report import Attempt, FileReport, Finding, Fix, Loop, Span, Verdict
from lanewise.slices.blanking import sliced

_NOTHING_APPLIES = Attempt("Every kind of fix", "none applies to what keeps this loop scalar")


@dataclass(frozen=True)
class Found:
    """What the search for one loop or one finding adds to the report."""

    loop: str | None = None  # Its id.
    fixes: tuple[Fix, ...] = ()
    tried: tuple[Attempt, ...] = ()
    repairs: dict[str, tuple[Fix, ...]] = field(default_factory=dict)  # By fingerprint.


def fixable(report: FileReport) -> list[Loop | Finding]:
    """Return what is worth a search, in source order."""
    loops = [each for each in report.loops if each.verdict in (Verdict.SCALAR, Verdict.MIXED)]
    findings = [each for each in report.findings if has_repairs(each.rule)]
    return sorted([*loops, *findings], key=lambda each: each.span)


def with_fixes(report: FileReport, examiner: Examiner) -> FileReport:
    for item in fixable(report):
        report = with_found(report, find(report, examiner, item))
    return report


def with_found(report: FileReport, found: Found) -> FileReport:
    def on_loop(loop: Loop) -> Loop:
        if loop.id != found.loop:
            return loop
        return replace(loop, fixes=found.fixes, tried=found.tried)

    def on_finding(finding: Finding) -> Finding:
        if not (added := found.repairs.get(finding.fingerprint)):
            return finding
        distinct = {(each.edits, each.flags): each for each in (*finding.fixes, *added)}
        return replace(finding, fixes=tuple(sorted(distinct.values(), key=rank)[:MOST_FIXES]))

    loops, findings = map(on_loop, report.loops), map(on_finding, report.findings)
    return replace(report, loops=tuple(loops), findings=tuple(findings))


def find(report: FileReport, examiner: Examiner, item: Loop | Finding) -> Found:
    """`examiner` is that of the job which gave `report`."""
    if isinstance(item, Loop):
        return _for_loop(report, examiner, item)
    loop = next((each for each in report.loops if each.id == item.loop), None)
    base = _base_trial(examiner, item.span, loop)
    proved = (
        fix for same in _twins(base, item) for fix, _ in search(base, Repair(base, same)).proved
    )
    return Found(repairs={item.fingerprint: tuple(proved)})


def _for_loop(report: FileReport, examiner: Examiner, loop: Loop) -> Found:
    base = _base_trial(examiner, loop.header, loop)
    outcome = search(base, Vectorize())
    if not outcome.proved:
        return Found(loop.id, tried=tuple(outcome.tried or [_NOTHING_APPLIES]))
    repairs = {
        finding.fingerprint: tuple(
            fix for fix, trial in outcome.proved if Repair(base, same).is_gone(trial)
        )
        for finding in report.findings
        if finding.loop == loop.id
        for same in _twins(base, finding)
    }
    return Found(loop.id, tuple(fix for fix, _ in outcome.proved), repairs=repairs)


def _twins(base: Trial, finding: Finding) -> Iterator[Finding]:
    """Yield the finding as the trial's own analysis has it, if it does."""
    same = (
        each for each in base.findings if (each.rule, each.span) == (finding.rule, finding.span)
    )
    yield from sorted(same, key=lambda each: each.message != finding.message)[:1]


def _base_trial(examiner: Examiner, place: Span, loop: Loop | None) -> Trial:
    """Start from only the functions that bear on the place, so that each trial is quick."""
    job, analysis = examiner.at(place)

    def unchanged(text: str) -> Patch:
        patch = Patch(text)
        return replace(patch, marks=(patch.positions.range(loop.span)[0],)) if loop else patch

    whole = Trial(job, place, unchanged(job.source.text), (), analysis)
    if (text := sliced(analysis, place)) is None:
        return whole
    smaller = replace(job, source=replace(job.source, text=text))
    try:
        part = run_trial(smaller, place, unchanged(text), ())
    except LanewiseError:
        return whole
    return part if _copies(part) == _copies(whole) else whole


def _copies(trial: Trial) -> list[object]:
    return [loop.copies for loop in trial.targets.values()]
