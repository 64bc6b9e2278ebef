"""`--baseline` and `--write-baseline`."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from lanewise.baseline.compare import Comparison, apply_baseline
from lanewise.baseline.model import Baseline, is_complete, updated
from lanewise.baseline.storage import load_baseline, name_in, save_baseline
from lanewise.describe.phrases import counted
from lanewise.errors import LanewiseError
from lanewise.report import FileReport
from lanewise.source import language_of
from lanewise_cli.policy import Judgement


class Baselines:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._baseline = load_baseline(options.baseline) if options.baseline else None
        destination: Path | None = options.write_baseline
        if destination and getattr(options, "shard", None):
            raise LanewiseError("a shard has only some files; give `--write-baseline` to `merge`")
        if destination:
            _check_destination(destination)
        baselines = [os.path.realpath(each) for each in (options.baseline, destination) if each]
        if options.output and os.path.realpath(options.output) in baselines:
            raise LanewiseError(f"refusing to write the report over the baseline {options.output}")

    def judge(self, reports: list[FileReport], folders: Sequence[Path]) -> Judgement:
        path, baseline = self._options.baseline, self._baseline
        if any(each.compared for each in reports):
            raise LanewiseError(
                "these reports were already compared with a baseline; "
                "give the baseline to `check` or to `merge`, not to both"
            )
        notes = []
        if destination := self._options.write_baseline:
            written, note = _write(destination, reports, folders)
            notes.append(note)
            if baseline is None:
                comparison = _compare(destination, written, reports)
                return Judgement(list(comparison.reports.values()), tuple(notes))
        if baseline is None:
            return Judgement(reports)
        comparison = _compare(path, baseline, reports)
        notes.append(comparison.mismatch or _comparison_note(path, comparison))
        return Judgement(list(comparison.reports.values()), tuple(notes), bool(comparison.mismatch))


def _check_destination(path: Path) -> None:
    if language_of(path):
        raise LanewiseError(f"refusing to write the baseline over {path}, a source file's name")
    try:
        if not path.parent.is_dir():
            raise LanewiseError(f"cannot write the baseline {path}: its folder does not exist")
        _existing(path)
    except OSError as error:
        raise LanewiseError(f"cannot write the baseline {path}: {error.strerror}") from None


def _existing(path: Path) -> Baseline:
    is_empty = path.is_file() and not path.stat().st_size
    return load_baseline(path) if path.exists() and not is_empty else {}


def _by_name(path: Path, reports: Sequence[FileReport]) -> dict[str, FileReport]:
    return {name_in(path, Path(report.path)): report for report in reports}


def _gone(path: Path, baseline: Baseline) -> set[str]:
    return {name for name in baseline if not os.path.lexists(path.parent / name)}


def _compare(path: Path, baseline: Baseline, reports: Sequence[FileReport]) -> Comparison:
    return apply_baseline(baseline, _by_name(path, reports), _gone(path, baseline))


def _write(
    path: Path, reports: Sequence[FileReport], folders: Sequence[Path]
) -> tuple[Baseline, str]:
    old = _existing(path)
    home = path.parent.resolve()
    checked = [folder.resolve() for folder in folders]
    deleted = {
        name
        for name in _gone(path, old)
        if any(Path(os.path.normpath(home / name)).is_relative_to(each) for each in checked)
    }
    baseline = updated(old, _by_name(path, reports), deleted)
    save_baseline(path, baseline)
    loops = [loop for entry in baseline.values() for loop in entry.loops]
    findings = sum(len(each.findings) for each in loops)
    findings += sum(len(each.findings) for each in baseline.values())
    note = f"wrote {path}: {counted(len(loops), 'loop')} and {counted(findings, 'finding')}"
    note += f" in {counted(len(baseline), 'file')}"
    if failed := sum(not is_complete(report) and not report.skipped for report in reports):
        note += f"; it is unchanged for {counted(failed, 'file')} that could not be analyzed"
    return baseline, note


def _comparison_note(path: Path, comparison: Comparison) -> str:
    note = f"compared with {path}: {counted(comparison.known, 'old finding')} not shown"
    if comparison.new_loops:
        note += f", {counted(comparison.new_loops, 'loop')} new or too changed to compare"
    return note
