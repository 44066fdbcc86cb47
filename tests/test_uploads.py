"""Uploads are swept, spared while in use, and gone however the server ends."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from demo.publish import ROOT
from demo.uploads import kept, new_file, sweep, uploaded
from itmsc import InputError

# A server's life, as far as its uploads go.
RUN = """
import time
from demo.uploads import new_file, open_folder
open_folder()
file = new_file("private.jpg")
file.write_text("private")
print(file, flush=True)
time.sleep(300)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    return tmp_path / "uploads"


def old_upload():
    file = new_file("a.jpg")
    file.touch()
    os.utime(file, (0, 0))
    return file


def test_only_an_upload_counts_as_one(folder):
    file, other = old_upload(), folder.parent / "other.jpg"
    other.touch()
    assert uploaded(file) == file
    for path in (
        other,
        file.parent / "../../other.jpg",
        file.parent,
        f"{file}\0",
        "a" * 9000,
        None,
    ):
        with pytest.raises(InputError, match="expired"):
            uploaded(path)


def test_a_sweep_takes_only_what_has_not_been_used_for_an_hour(folder):
    idle, used, running = old_upload(), old_upload(), old_upload()
    uploaded(used)
    with kept([running]):
        with kept([running]):
            pass
        os.utime(running, (0, 0))
        sweep(folder, 3600)
    sweep(folder, 3600)
    assert [file.exists() for file in (idle, used, running)] == [False, True, True]
    for _ in ("files", "their folders"):
        sweep(folder, -1)
    assert list(folder.iterdir()) == []


def test_uploads_during_a_sweep_do_not_stop_it(folder):
    old = [old_upload() for _ in range(200)]
    arriving = threading.Thread(target=lambda: [new_file("b.jpg").touch() for _ in range(200)])
    arriving.start()
    sweep(folder, 3600)
    arriving.join()
    assert not any(file.exists() for file in old) and len([*folder.rglob("b.jpg")]) == 200


def test_sigterm_leaves_nothing_and_a_start_clears_a_killed_run_but_no_live_one(folder):
    processes = []

    def start():
        processes.append(
            subprocess.Popen([sys.executable, "-c", RUN], cwd=ROOT, stdout=subprocess.PIPE)
        )
        return processes[-1], Path(processes[-1].stdout.readline().decode().strip())

    try:
        (killed, left), (live, in_use) = start(), start()
        (folder / "another-app.txt").touch()
        killed.kill()
        killed.wait()
        assert left.exists()
        latest, _ = start()
        assert not left.exists() and in_use.exists()
        for process in (live, latest):
            process.terminate()
            assert process.wait() == -signal.SIGTERM
        assert [path.name for path in folder.iterdir()] == ["another-app.txt"]
    finally:
        for process in processes:
            process.kill()
            process.communicate()
