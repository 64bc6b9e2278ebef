"""Real VS Code, served on loopback by code-server, with the built extension installed."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser

from tests.browser.chromium import PATIENCE_MS
from tests.browser.workbench import Workbench
from tests.tools import conda_tool

ROOT = Path(__file__).parent.parent.parent
VSIX = ROOT / "vscode-client" / "dist" / "lanewise.vsix"
SERVER = Path(sys.executable).parent / "lanewise"
QUIET_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "editor.suggestOnTriggerCharacters": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "workbench.quickOpen.closeOnFocusLost": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


@contextmanager
def vscode(
    browser: Browser,
    folder: Path,
    *,
    settings: dict | None = None,
    environment: dict[str, str] | None = None,
    keys: list[dict] | None = None,
    trusted: bool = True,
    size: tuple[int, int] = (1280, 800),
    scale: float = 1,
) -> Iterator[Workbench]:
    """Open the folder in a new profile. By default, the server is on PATH and nowhere else."""
    password = secrets.token_hex()
    variables = {**_environment(), "PASSWORD": password, **(environment or {})}
    viewport = {"width": size[0], "height": size[1]}
    # The profile holds sockets, whose paths must be short.
    with tempfile.TemporaryDirectory(prefix="vscode-", ignore_cleanup_errors=True) as name:
        profile = Path(name)
        command = _prepare(profile, {**QUIET_SETTINGS, **(settings or {})}, variables)
        (profile / "User" / "keybindings.json").write_text(json.dumps(keys or []))
        if trusted:
            command.append("--disable-workspace-trust")
        with (
            _serving(command, variables, profile / "log") as address,
            browser.new_context(viewport=viewport, device_scale_factor=scale) as context,
        ):
            context.set_default_timeout(PATIENCE_MS)
            context.request.post(f"{address}/login", form={"password": password}, max_redirects=0)
            page = context.new_page()
            page.goto(f"{address}/?{urlencode({'folder': folder})}")
            yield Workbench(page)


def path_without_server() -> str:
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(each for each in folders if not Path(each, SERVER.name).exists())


def _environment() -> dict[str, str]:
    # With VSCODE_IPC_HOOK_CLI, code-server would hand over to the VS Code that runs the tests.
    unwanted = ("VIRTUAL_ENV", "CONDA_PREFIX", "VSCODE_", "PORT", "HASHED_PASSWORD")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    path = f"{SERVER.parent}{os.pathsep}{path_without_server()}"
    # Without VSCODE_CLI, a login shell's environment would replace this one.
    return {**variables, "PATH": path, "VSCODE_CLI": "1", "EXTENSIONS_GALLERY": "{}"}


def _prepare(profile: Path, settings: dict, variables: dict[str, str]) -> list[str]:
    """Fill the profile, complete the variables, and return the command that uses them."""
    if not VSIX.exists():
        raise FileNotFoundError(f"{VSIX} is missing; run `make vsix`")
    program = conda_tool("code-server=4.114", "code-server")
    # The launcher takes `node` from PATH, and extensions do not start under an older one.
    variables["PATH"] = f"{program.parent}{os.pathsep}{variables['PATH']}"
    for scope in ("User", "Machine"):
        (profile / scope).mkdir()
        (profile / scope / "settings.json").write_text(json.dumps(settings))
    (profile / "config.yaml").write_text("auth: password\n")
    command = [str(program), f"--config={profile}/config.yaml", f"--user-data-dir={profile}"]
    command.append(f"--extensions-dir={profile}/extensions")
    subprocess.run([*command, f"--install-extension={VSIX}"], env=variables, check=True)
    return [*command, "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]


@contextmanager
def _serving(command: list[str], variables: dict[str, str], log: Path) -> Iterator[str]:
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield _address(process, log)
    finally:
        # The launcher leaves children.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _address(process: subprocess.Popen, log: Path) -> str:
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"listening on (http://127\.0\.0\.1:\d+)/", log.read_text()):
            return found[1]
        time.sleep(0.05)
    raise RuntimeError(f"code-server did not start:\n{log.read_text()}")
