"""The public entry points."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from lanewise.comparison.builds import analyze_builds
from lanewise.errors import (
    Cancelled,
    CompileError,
    LanewiseError,
    NoIncluder,
    ToolchainError,
    ToolFailure,
)
from lanewise.pipeline import Examiner, Job, examine_loop, plan_job
from lanewise.policy.choice import with_choices
from lanewise.process import Cancellation
from lanewise.project.settings import find_settings
from lanewise.report import CodeForm, CostEstimate, Failure, FailureKind, FileReport
from lanewise.source import language_of, load_source
from lanewise.vectorizer import supervisor

__all__ = [
    "Cancellation",
    "Cancelled",
    "LanewiseError",
    "analyze_file",
    "estimate_costs",
    "loop_code",
    "shutdown",
]

_log = logging.getLogger(__name__)
logging.getLogger("lanewise").addHandler(logging.NullHandler())

_FAILURE_KINDS = {
    CompileError: FailureKind.COMPILE,
    NoIncluder: FailureKind.NO_INCLUDER,
    ToolchainError: FailureKind.TOOLCHAIN,
    ToolFailure: FailureKind.INTERNAL,
}


def analyze_file(
    path: Path,
    *,
    text: str | None = None,
    flags: Sequence[str] = (),
    build_dir: Path | None = None,
    root: Path | None = None,
    targets: Sequence[str] = (),
    compiler: str | None = None,
    fixes: bool = False,
    cancellation: Cancellation | None = None,
) -> FileReport:
    """Analyze a file, or `text` as its unsaved content. `flags` add to those in the settings.

    `build_dir` holds the compile_commands.json to use, which is otherwise searched for.
    `root` is the folder that the user named or opened, in which Fortran modules are looked for.
    `targets` are names such as "neoverse-v2", of which the first gives the main verdicts.
    `compiler` is a program to run for its own verdicts. Only the user may choose it.
    `fixes` searches for fixes too, which compiles the file again for each one that it tries.

    A file that cannot be analyzed gives a report with a `failure`. The only exception raised is
    `Cancelled`. Several threads may call this at once.
    """
    cancellation = cancellation or Cancellation()

    def plan(names: Sequence[str]) -> Job:
        return plan_job(
            load_source(path, text),
            flags,
            cancellation,
            root=root,
            targets=names,
            build_dir=build_dir,
        )

    examiners: list[Examiner] = []  # Of the builds that succeeded.

    def attempt(job: Job) -> FileReport:
        examiner = Examiner(job)
        report = _report_or_failure(path, examiner.report)
        if fixes and not report.failure:
            examiners.append(examiner)
        return report

    def all_builds() -> FileReport:
        report = analyze_builds(plan, attempt, targets, compiler)
        report = with_choices(report, find_settings(path).rule_choices)
        if not examiners:
            return report
        from lanewise.fixes.finder import with_fixes

        return with_fixes(report, examiners[0])

    return _report_or_failure(path, all_builds)


def _report_or_failure(path: Path, work: Callable[[], FileReport]) -> FileReport:
    try:
        return work()
    except Cancelled:
        raise
    except LanewiseError as error:
        failure = Failure(_FAILURE_KINDS.get(type(error), FailureKind.INPUT), str(error))
        needed = error.dependencies
        return FileReport(str(path), language_of(path), failure=failure, dependencies=needed)
    except OSError as error:
        failure = Failure(FailureKind.INTERNAL, f"the system refused an operation: {error}")
    except Exception as error:
        _log.exception("analysis of %s failed", path)
        message = f"Lanewise has a bug that this file shows ({error!r}); please report it"
        failure = Failure(FailureKind.INTERNAL, message)
    return FileReport(str(path), language_of(path), failure=failure)


def estimate_costs(
    path: Path,
    loop_id: str,
    *,
    text: str | None = None,
    flags: Sequence[str] = (),
    build_dir: Path | None = None,
    root: Path | None = None,
    targets: Sequence[str] = (),
    cancellation: Cancellation | None = None,
) -> CostEstimate | None:
    """Return the cost model's view of a loop, or None if the loop never got that far.

    This compiles the file again. A failure gives an estimate that is `unavailable`, and the only
    exception raised is `Cancelled`.
    """
    from lanewise.costs.estimate import estimate_loop

    try:
        source_text, cancellation = load_source(path, text), cancellation or Cancellation()
        job = plan_job(
            source_text, flags, cancellation, root=root, targets=targets, build_dir=build_dir
        )
        analysis, source = examine_loop(job, loop_id)
        return estimate_loop(analysis.facts[source], job.limits)
    except Cancelled:
        raise
    except (LanewiseError, OSError) as error:
        return CostEstimate(unavailable=str(error))
    except Exception as error:
        _log.exception("the cost estimate for %s failed", path)
        return CostEstimate(unavailable=f"Lanewise has a bug ({error!r}); please report it")


def loop_code(
    path: Path,
    loop_id: str,
    form: CodeForm,
    *,
    text: str | None = None,
    flags: Sequence[str] = (),
    build_dir: Path | None = None,
    root: Path | None = None,
    targets: Sequence[str] = (),
    cancellation: Cancellation | None = None,
) -> str:
    """Return a loop's final IR or assembly. Raise `LanewiseError` if there is none to show."""
    from lanewise.quality.listing import list_loop

    source_text, cancellation = load_source(path, text), cancellation or Cancellation()
    job = plan_job(
        source_text, flags, cancellation, root=root, targets=targets, build_dir=build_dir
    )
    analysis, source = examine_loop(job, loop_id)
    return list_loop(analysis.study, source, analysis.loops[source], form, job.limits)


def shutdown() -> None:
    """Stop the idle optimizer workers. A later analysis starts new ones."""
    supervisor.stop_idle_workers()
