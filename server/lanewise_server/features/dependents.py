"""Has open files analyzed again when a file that they depend on changes on disk."""

import os
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types

from lanewise.report import FileReport
from lanewise.source import is_header, language_of
from lanewise_server.conversions import to_path
from lanewise_server.document import Document
from lanewise_server.server import Server

# Any file's flags may come from these.
SETTINGS_FILES = ("lanewise.toml", "pyproject.toml", "compile_commands.json", "compile_flags.txt")
# An included file can have any name, so the editor is asked about them all.
WATCHED = "**/*"
# A checkout or a build changes files in bursts, and a save is also reported as a change.
PAUSE = 0.2


def register(server: Server) -> None:
    server.on_initialized.append(watch_files)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(did_change_watched_files)
    server.on_report.append(remember_dependencies)


async def watch_files(server: Server) -> None:
    if not server.capability("workspace.did_change_watched_files.dynamic_registration"):
        return
    method = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
    options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(WATCHED)])
    registration = types.Registration("lanewise-files", method, options)
    server.client_register_capability(types.RegistrationParams([registration]))


def remember_dependencies(_server: Server, document: Document, report: FileReport) -> None:
    read = frozenset(map(os.path.realpath, report.dependencies))
    # A compilation that fails stops before it has read everything.
    document.dependencies = document.dependencies | read if report.failure else read


def did_change_watched_files(server: Server, params: types.DidChangeWatchedFilesParams) -> None:
    refresh_dependents(server, [change.uri for change in params.changes])


def refresh_dependents(server: Server, uris: Sequence[str]) -> None:
    changed = [path for path in map(to_path, uris) if path]
    real = {os.path.realpath(path) for path in changed}
    sources = {os.path.realpath(path) for path in changed if language_of(path)}
    settings_changed = any(path.name in SETTINGS_FILES for path in changed)
    for document in server.documents.values():
        other_sources = sources - {os.path.realpath(document.path)}
        if other_sources and document.measurements.note_other_source():
            server.announce_fixes_changed()
        if (
            settings_changed
            or not real.isdisjoint(document.dependencies)
            or (other_sources and _may_need_any_source(server, document))
        ):
            server.analyze(document, PAUSE)


def _may_need_any_source(server: Server, document: Document) -> bool:
    """Is it unknown which files it needs: an include that is missing, or a first includer?"""
    if document.failure or server.scheduler.is_busy(document.uri):
        return True
    includers = (path for path in document.dependencies if not is_header(Path(path)))
    return is_header(document.path) and not any(includers)
