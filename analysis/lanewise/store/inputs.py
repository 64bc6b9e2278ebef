"""Working out from a trace which questions cover all that the compilers read."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from lanewise.compilers.frontend import is_input_file
from lanewise.fortran.scan import INTRINSIC_MODULES
from lanewise.project.commands import as_system_text
from lanewise.project.spelling import FILE_OPTIONS, grouped, unwrapped
from lanewise.project.trust import is_harmless
from lanewise.source import NO_INCLUDER
from lanewise.store import machine
from lanewise.store.questions import Unrepeatable, content, is_file, search_places
from lanewise.store.trace import Compilation, Question, Trace

# Beyond those that a repository may give, the flags that are known to name no file.
_PLAIN_FLAG = re.compile(r"-f(no-)?(sanitize|openmp)=[\w,-]+|-mllvm -[\w-]+(=(\d+|true|false))?")
_SEARCH_LIST = re.compile(
    r'^#include "\.\.\." search starts here:\n(.*?)^End of search', re.M | re.S
)
_IGNORED_FOLDER = re.compile(r'^ignoring \w+ directory "(.*)"$', re.M)
_ODD_FOLDER = re.compile(r"\((headermap|framework directory)\)$|\ufffd|^\.\.|^[^/].*\.\.")
# Lines in comments and in inactive branches count too, which is safe.
_NAMED = re.compile(rb'(?:include|include_next|import)(?:__)?[ \t(]*(["<])([^">\n\0]+)[">]')
_COMPUTED = re.compile(rb'#[ \t]*(?:include|include_next|import)\b(?![ \t]*["<])')
_UNTRACEABLE = re.compile(
    rb"__(?:DATE|TIME|TIMESTAMP)__|#[ \t]*embed\b|__has_embed|#[ \t]*pragma[ \t]+GCC[ \t]+depend"
    rb'|(?<!define )__has_include(?:_next)?[ \t]*\((?![ \t]*["<)])'
)
_OWN_PATH = re.compile(rb"__FILE__|__BASE_FILE__|__builtin_FILE|source_location")
# The scan does not follow an INCLUDE that has blanks in it, a kind after it, or a macro's help.
_ODD_INCLUDE = re.compile(
    rb"^[ \t\d]*(?!include[ \t]*[\"'])i *n *c *l *u *d *e *(?:\d+_)?[\"']"
    rb"|^[ \t]*include[ \t]+\w|^[ \t]*#[ \t]*define\b.*\binclude\b"
    rb"|^[ \t]*#.*__has_include|^[ \t]*#[ \t]*include\b(?![ \t]*[\"'<])",
    re.M | re.I,
)


@dataclass
class Inputs:
    questions: list[Question] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)  # Every file that the questions look at.
    is_movable: bool = True  # Whether the same project in another folder has the same report.


@dataclass(frozen=True)
class _Text:
    names: frozenset[str]
    quoted: frozenset[str]  # Those that are looked for beside the file first.
    has_computed_include: bool
    is_untraceable: bool


def inputs_of(trace: Trace, folder: str) -> Inputs:
    """`folder` is the working folder. Raise `Unrepeatable` if the inputs cannot all be known."""
    if trace.refusal:
        raise Unrepeatable(trace.refusal)
    inputs = Inputs()
    files = set(trace.files)
    for compilation in trace.compilations:
        _add_flags(inputs, compilation.flags)
        if compilation.is_fortran:
            _add_fortran(inputs, compilation, trace)
        else:
            files.update(_add_c(inputs, compilation, folder))
    for path in filter(is_file, files):
        _check_text(inputs, path, folder, is_own=path in trace.files or path.startswith(folder))
    inputs.questions.append(("files", *sorted(files)))
    inputs.paths |= files
    return inputs


def _check_text(inputs: Inputs, path: str, folder: str, is_own: bool) -> None:
    text = content(path)
    if _skim(text).is_untraceable:
        raise Unrepeatable(f"{path} uses the clock, or looks for a file that cannot be traced")
    if os.fsencode(folder) in text or (is_own and _OWN_PATH.search(text)):
        inputs.is_movable = False


def _add_flags(inputs: Inputs, flags: Sequence[str]) -> None:
    for flag in unwrapped(list(grouped(flags))):
        if not is_harmless(flag) and not _PLAIN_FLAG.fullmatch(" ".join(flag)):
            raise Unrepeatable(f"`{' '.join(flag)}` may read files of its own")
        if flag[0].startswith("-m") and "native" in flag[-1]:
            if not machine.processor():
                raise Unrepeatable("this system does not say which processor it has")
            inputs.questions.append(("processor",))
        if flag[0].startswith(("--sysroot=", "-isysroot")):
            inputs.questions.append(("system_headers", flag[0][flag[0].index("/") :]))


def _add_fortran(inputs: Inputs, compilation: Compilation, trace: Trace) -> None:
    if machine.is_script(compilation.command[0]):
        raise Unrepeatable("Flang is a script, which could run any compiler")
    if any(_ODD_INCLUDE.search(content(path)) for path in filter(is_file, trace.files)):
        raise Unrepeatable("it includes a file in a way that cannot be traced")
    if any(flag.startswith("-i") for flag in compilation.flags):
        raise Unrepeatable("only `-I` folders are followed for Fortran")
    folders = sorted(trace.fortran_folders)
    inputs.questions += [("flang",), *(("module_files", folder) for folder in folders)]
    intrinsic = sorted(f"{name}.mod" for name in INTRINSIC_MODULES)
    _add_presence(inputs, search_places(folders, intrinsic))


def _add_c(inputs: Inputs, compilation: Compilation, folder: str) -> list[str]:
    """Add the places where a new header would be found, and return the files that were read."""
    if "-include-pch" in compilation.messages:
        raise Unrepeatable("it uses a precompiled header")
    folders = search_folders(compilation.messages)
    headers = [name for name in compilation.included if not is_input_file(name)]
    if not all(name.startswith("/") and is_file(name) for name in headers):
        raise Unrepeatable("a header cannot be found again")
    files = [str(compilation.source.absolute()), *headers]
    if compilation.includer and compilation.includer != NO_INCLUDER:
        files.append(str(compilation.includer))
    flags = unwrapped(list(grouped(compilation.flags)))
    forced = [flag[1] for flag in flags if flag[0] in FILE_OPTIONS]
    texts = {path: _skim(content(path)) for path in files}
    names = {*forced, *(name for text in texts.values() for name in text.names)}
    beside = [name + suffix for name in forced for suffix in (".pch", ".gch")]
    for path, text in texts.items():
        beside += search_places([str(Path(path).parent)], sorted(text.quoted))
    if computing := [str(Path(path).parent) for path in texts if texts[path].has_computed_include]:
        # A macro may have spelled any header, in any of the ways that lead to it.
        spellings = _spellings(headers, [*folders, *computing])
        names.update(spellings)
        beside += search_places(computing, spellings)
    _add_presence(inputs, [path for path in beside if path.startswith("/")])
    inputs.questions.append(("search", *folders, "", *sorted(names)))
    inputs.questions.append(("system_headers", ""))
    inputs.paths.update(search_places(folders, list(names)))
    # A folder that the compiler chose by itself does not move with the project.
    command = " ".join(compilation.command)
    if any(folder in each and each not in command for each in folders):
        inputs.is_movable = False
    return files


def _add_presence(inputs: Inputs, paths: Iterable[str]) -> None:
    paths = sorted(set(paths))
    inputs.questions.append(("present", *paths))
    inputs.paths.update(paths)


def search_folders(messages: str) -> list[str]:
    """Return every folder that Clang searches, or would search if it existed."""
    listing = _SEARCH_LIST.search(messages)
    if listing is None:
        raise Unrepeatable("Clang did not say where it looked for headers")
    folders = [line[1:] for line in listing[1].split("\n") if line.startswith(" ")]
    folders += _IGNORED_FOLDER.findall(messages)
    if any(map(_ODD_FOLDER.search, folders)) or not re.fullmatch(r"([ #].*\n)*", listing[1]):
        raise Unrepeatable("Clang searches a place that is not a plain folder")
    # A relative one lies in the compiler's private folder, which has no headers.
    return list(dict.fromkeys(as_system_text(each) for each in folders if each.startswith("/")))


def _spellings(headers: Sequence[str], folders: Sequence[str]) -> list[str]:
    prefixes = {folder.rstrip("/") + "/" for folder in folders}
    return [path[len(each) :] for path in headers for each in prefixes if path.startswith(each)]


@lru_cache(maxsize=2048)
def _skim(text: bytes) -> _Text:
    text = re.sub(rb"\\\r?\n", b"", text)
    named = _NAMED.findall(text)
    return _Text(
        names=frozenset(os.fsdecode(name) for _, name in named),
        quoted=frozenset(os.fsdecode(name) for quote, name in named if quote == b'"'),
        has_computed_include=bool(_COMPUTED.search(text)),
        is_untraceable=bool(_UNTRACEABLE.search(text)),
    )
