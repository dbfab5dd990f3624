"""Starting servers, and stopping them whatever happens."""

import json
import re
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Sections = Mapping[str, Mapping[str, Any]]

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def server(*arguments: str) -> Iterator[int]:
    """Runs a module, and yields the port that it says it serves on."""
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            log = ""
            while not (found := re.search(r"Serving on http://127.0.0.1:([0-9]+)", log)):
                if not (line := process.stdout.readline()):
                    raise RuntimeError(log)
                log += line
            threading.Thread(target=process.stdout.read, daemon=True).start()
            yield int(found[1])
        finally:
            process.terminate()
            process.wait()


@contextmanager
def csarf(sections: Sections, role: str = "all") -> Iterator[int]:
    """A service with a new state folder, once it is ready."""
    with TemporaryDirectory() as folder:
        config = Path(folder, "csarf.toml")
        config.write_text(
            "".join(
                f"[{name}]\n" + "".join(f'"{k}" = {json.dumps(v)}\n' for k, v in keys.items())
                for name, keys in sections.items()
            )
        )
        flags = "--config", str(config), "--role", role, "--port", "0"
        with server("csarf_service", "serve", *flags) as port:
            while not _is_ready(port):
                time.sleep(0.02)
            yield port


def get(port: int, route: str) -> Any:
    return json.loads(_read(port, route))


def count_consumed(port: int) -> int:
    return int(metric(port, "csarf_consumed_total"))


def metric(port: int, name: str) -> float:
    return float(re.search(f"^{name} (.+)", _read(port, "/metrics"), re.M)[1])


def _read(port: int, route: str) -> str:
    return download(port, route).decode()


def download(port: int, route: str) -> bytes:
    with _DIRECT.open(f"http://127.0.0.1:{port}{route}", timeout=30) as reply:
        return reply.read()


def _is_ready(port: int) -> bool:
    with suppress(urllib.error.HTTPError):
        return bool(get(port, "/readyz"))
    return False


def count_learned(port: int) -> int:
    return int(get(port, "/v1/model")["model_version"])
