"""A real `app.py` on a free loopback port, and a real browser. The page's tests use them too."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log: Path
    uploads: Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    command: Sequence[str] = (sys.executable, "app.py"), folder: Path = ROOT, **variables: str
) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        log, uploads = Path(scratch, "log"), Path(scratch, "uploads")
        own = {"GRADIO_SERVER_PORT": str(free_port()), "GRADIO_TEMP_DIR": str(uploads)}
        environment = os.environ | own | {"PYTHONUNBUFFERED": "1"} | variables
        with log.open("wb") as file:
            process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=file, stderr=file
            )
        try:
            while not (url := re.search(r"Running on local URL: +(\S+)\n", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.02)
            yield Server(url[1], process.pid, log, uploads)
        finally:
            process.kill()
            process.wait()


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium or Chrome on PATH, or else the one from `playwright install chromium`."""
    with sync_playwright() as playwright:
        path = _on_path("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def firefox() -> Iterator[Browser]:
    """The stock Firefox on PATH, over WebDriver BiDi."""
    with sync_playwright() as playwright:
        path = _on_path("firefox-esr", "firefox")
        yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)


def _on_path(*names: str) -> str | None:
    return next(filter(None, map(shutil.which, names)), None)
