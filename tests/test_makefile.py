"""The Makefile's environment, made in a temporary folder by stand-ins for Python."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NEEDED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"][2:]
MINOR = int(NEEDED.split(".")[1])

# Runs `-c` code as the given version would, copies itself as a venv, and logs everything else.
STAND_IN = """#!{python} -S
import pathlib, shutil, sys, types
sys.version_info = (3, {minor}, 0)
sys.modules["pip"] = types.ModuleType("pip") if {has_pip} else None
arguments = sys.argv[1:]
if arguments[0] == "-c":
    exec(arguments[1])
with open("log", "a") as log:
    print({minor}, *arguments[:2], file=log)
if arguments[:2] == ["-m", "venv"]:
    if "--clear" in arguments:
        shutil.rmtree(".venv", ignore_errors=True)
    pathlib.Path(".venv/bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(sys.argv[0], ".venv/bin/python")
"""
FRESH_START = [f"{MINOR} -m venv", f"{MINOR} -m pip", f"{MINOR} app.py"]

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def stand_in(path, minor, has_pip=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(STAND_IN.format(python=sys.executable, minor=minor, has_pip=has_pip))
    path.chmod(0o755)


def make(folder, python):
    """The exit status, the errors, and what the stand-ins were asked to run."""
    (folder / "log").write_text("")
    command = ["make", "demo", f"PYTHON={folder / python}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stderr, (folder / "log").read_text().splitlines()


@pytest.fixture
def folder(tmp_path):
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    stand_in(tmp_path / "old", MINOR - 1)
    stand_in(tmp_path / "new", MINOR)
    return tmp_path


@pytest.mark.parametrize("python", ["old", "absent"])
def test_an_unfit_python_is_refused_and_the_next_try_works(folder, python):
    status, errors, ran = make(folder, python)
    assert status and f"needs Python {NEEDED} or newer" in errors and not ran
    assert not (folder / ".venv").exists()
    assert make(folder, "new")[::2] == (0, FRESH_START)


@pytest.mark.parametrize(("minor", "has_pip"), [(MINOR - 1, True), (MINOR, False)])
def test_an_unusable_environment_is_replaced(folder, minor, has_pip):
    stand_in(folder / ".venv/bin/python", minor, has_pip)
    assert make(folder, "new")[::2] == (0, FRESH_START)


def test_a_good_environment_is_kept_until_its_python_goes(folder):
    stand_in(folder / ".venv/bin/python", MINOR)
    assert make(folder, "old")[::2] == (0, FRESH_START[1:])
    assert make(folder, "old")[::2] == (0, FRESH_START[2:])
    (folder / ".venv/bin/python").unlink()
    assert make(folder, "new")[::2] == (0, FRESH_START)
