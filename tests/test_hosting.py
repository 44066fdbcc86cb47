import re
import sys
import tomllib
from types import SimpleNamespace

import gradio
import pytest
from huggingface_hub import RepoCard

from demo.engine import Engine
from demo.hosting import Hosting
from demo.publish import ROOT, space_files
from demo.safety import uploaded
from demo.server import build
from itmsc import InputError
from itmsc.checkpoint.storage import locate, read_manifest


def test_the_readme_describes_a_space_with_the_gradio_and_backbones_that_we_test():
    card = RepoCard.load(ROOT / "README.md").data
    models = [read_manifest(locate(name)).model for name in (Hosting.model, Hosting.compare)]
    assert (card["sdk_version"], card["app_file"]) == (gradio.__version__, "app.py")
    assert " " not in card["title"]
    preloaded = {(entry.split()[0], entry.split()[2]) for entry in card["preload_from_hub"]}
    assert preloaded == {(part.name, part.revision) for m in models for part in (m.text, m.picture)}


def test_an_upload_holds_the_product_and_nothing_else():
    files = space_files()
    assert {"app.py", "itmsc/weights/default/config.json", "demo/static/page.css"} < set(files)
    assert not [name for name in files if re.search(r"^tests|\.pyc$|\.venv|\.git", name)]


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {
        ".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("itmsc/**/__init__.py")
    }
    assert set(listed) == found | {"itmsc_demo", "itmsc_demo.assets"}


def test_a_public_host_gets_tighter_limits(monkeypatch):
    monkeypatch.delenv("GRADIO_SERVER_NAME", raising=False)
    assert Hosting.from_environment().max_rows >= 2000
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    assert (Hosting.from_environment().max_rows, Hosting.from_environment().max_upload_mb) == (
        500,
        100,
    )


def test_zero_gpu_gets_its_function_and_the_model_stays_on_the_cpu(monkeypatch):
    declared = []
    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=lambda **_: declared.append))
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    assert Hosting.from_environment().device == "cpu"
    assert len(declared) == 1


def test_the_host_can_turn_tables_off_and_the_queue_is_bounded(mini_checkpoint):
    page, _ = build(Engine(Hosting(model=str(mini_checkpoint), max_rows=0)))
    assert "A table of posts" not in str(page.config)
    assert page._queue.max_size == 200 and not page.analytics_enabled


def test_only_an_upload_counts_as_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    (tmp_path / "uploads/hash").mkdir(parents=True)
    for name in ("uploads/hash/a.jpg", "other.jpg"):
        (tmp_path / name).touch()
    assert uploaded(tmp_path / "uploads/hash/a.jpg").name == "a.jpg"
    for path in (tmp_path / "other.jpg", tmp_path / "uploads/hash/../../other.jpg", None):
        with pytest.raises(InputError):
            uploaded(path)
