import ast
import importlib
import re
import sys
import threading
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import gradio
from huggingface_hub import RepoCard

import itmsc.limits
from demo.engine import Engine
from demo.hosting import Hosting
from demo.publish import ROOT, space_files
from demo.server import build
from itmsc.checkpoint.hub import SHIPPED_BACKBONES
from itmsc.checkpoint.storage import locate, read_manifest


def test_the_readme_describes_a_space_that_preloads_every_file_that_we_ask_for():
    card = RepoCard.load(ROOT / "README.md").data
    models = [read_manifest(locate(name)).model for name in (Hosting.model, Hosting.compare)]
    assert (card["sdk_version"], card["app_file"]) == (gradio.__version__, "app.py")
    assert " " not in card["title"]
    assert {part for m in models for part in (m.text, m.picture)} == set(SHIPPED_BACKBONES)
    assert card["preload_from_hub"] == [
        f"{backbone.name} {','.join(sorted(files))} {backbone.revision}"
        for backbone, files in SHIPPED_BACKBONES.items()
    ]


def nodes(folder):
    for path in (ROOT / folder).rglob("*.py"):
        yield from ((path.name, node) for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def test_the_page_imports_only_public_names():
    public = {
        name: {*importlib.import_module(name).__all__}
        for name in ("itmsc", "itmsc.bulk", "itmsc.figures")
    }
    public["itmsc"] |= {"bulk", "figures", "limits"}
    public["itmsc.limits"] = {*vars(itmsc.limits)}
    used = []
    for file, node in nodes("demo"):
        if isinstance(node, ast.ImportFrom) and not node.level:
            used += [(file, node.module, alias.name) for alias in node.names]
        elif isinstance(node, ast.Import):
            used += [(file, alias.name, "") for alias in node.names]
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("bulk", "figures"):
            used.append((file, f"itmsc.{node.value.id}", node.attr))
    ours = [each for each in used if each[1].split(".")[0] == "itmsc"]
    assert ours and [each for each in ours if each[2] not in public.get(each[1], ())] == []
    assert all(hasattr(itmsc, name) for name in itmsc.__all__)


def test_no_type_of_the_page_shares_its_name_with_another():
    page, library = (
        Counter(node.name for _, node in nodes(folder) if isinstance(node, ast.ClassDef))
        for folder in ("demo", "itmsc")
    )
    assert [name for name in page if page[name] + library[name] > 1] == []


def test_a_checkpoint_that_is_slow_to_load_holds_up_no_other_work(monkeypatch):
    started, finish = threading.Event(), threading.Event()

    def load(model, device):
        if model:
            started.set()
            finish.wait()
        return SimpleNamespace(warm_up=lambda: None, suggest=lambda text: [(0, 3)])

    monkeypatch.setattr(itmsc.Analyzer, "load", load)
    engine = Engine(Hosting())
    with ThreadPoolExecutor() as visitors:
        rival = visitors.submit(engine.rival)
        started.wait()
        try:
            assert visitors.submit(engine.suggest, "Ana").result(60) == [(0, 3)]
        finally:
            finish.set()
    assert rival.result() is engine.rival()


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
    page = build(Engine(Hosting(model=str(mini_checkpoint), max_rows=0)))
    assert "A table of posts" not in str(page.config)
    assert page._queue.max_size == 200 and not page.analytics_enabled
