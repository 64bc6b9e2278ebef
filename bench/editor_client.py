"""A bare client for the real server, which adds as little as it can to the times that it takes."""

import contextlib
import itertools
import json
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

PATIENCE = 300
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-32"]},
    "workspace": {"applyEdit": True, "codeLens": {"refreshSupport": True}},
    "textDocument": {
        "hover": {"contentFormat": ["markdown"]},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
    },
}


class Received(NamedTuple):
    at: float  # By `time.perf_counter`, once its last byte had been read.
    message: dict[str, Any]


class Client:
    def __init__(self, root: Path, options: dict[str, Any]) -> None:
        command = [sys.executable, "-P", "-m", "lanewise_cli", "serve"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._answers: queue.SimpleQueue[Received] = queue.SimpleQueue()
        self.statuses: queue.SimpleQueue[Received] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        params = {"capabilities": _CAPABILITIES, "rootUri": root.as_uri(), "processId": None}
        self.request("initialize", params | {"initializationOptions": options | {"status": True}})
        self.notify("initialized", {})

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: object) -> float:
        """Return the seconds that the answer took."""
        start = time.perf_counter()
        self._send({"id": next(self._ids), "method": method, "params": params})
        answer = self._answers.get(timeout=PATIENCE)
        if "error" in answer.message:
            raise SystemExit(f"{method} failed: {answer.message['error']}")
        return answer.at - start

    def megabytes(self) -> float:
        """Return the proportional set size of the server and all its descendants. Linux only."""
        parents = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, IndexError):
                parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[1]
                parents[int(folder.name)] = int(parent)
        kilobytes, generation = 0, {self._process.pid}
        while generation:
            for pid in generation:
                with contextlib.suppress(OSError, IndexError):
                    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
                    kilobytes += int(rollup.split("\nPss:")[1].split()[0])
            generation = {pid for pid, parent in parents.items() if parent in generation}
        return kilobytes / 1024

    def close(self) -> None:
        self.request("shutdown", None)
        self.notify("exit", None)
        self._process.wait(PATIENCE)

    def _send(self, message: dict[str, object]) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._lock:
            self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self._process.stdin.flush()

    def _listen(self) -> None:
        output = self._process.stdout
        assert output
        while header := output.readline():
            while output.readline().strip():
                pass
            body = output.read(int(header.partition(b":")[2]))
            received = Received(time.perf_counter(), json.loads(body))
            method = received.message.get("method")
            if method is None:
                self._answers.put(received)
            elif "id" in received.message:
                self._send({"id": received.message["id"], "result": None})
            elif method == "lanewise/status":
                self.statuses.put(received)
