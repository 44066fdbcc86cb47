import json
import shutil

import pytest
import torch

from itmsc import Analyzer, InputError, ModelError
from itmsc.checkpoint import hub
from itmsc.checkpoint.storage import (
    SHIPPED,
    build_system,
    build_tokenizer,
    read_checkpoint,
    save_checkpoint,
)
from itmsc.config import Backbone
from itmsc.inference.queries import Query, collate
from itmsc.inputs.mentions import find_mentions
from itmsc.runtime.backends import Runtime
from itmsc.training.lora import add_lora


@pytest.fixture
def copy(mini_checkpoint, tmp_path):
    return shutil.copytree(mini_checkpoint, tmp_path / "copy")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "config.json").read_text())
    change(manifest)
    (folder / "config.json").write_text(json.dumps(manifest))


def with_adapters(checkpoint):
    system = build_system(checkpoint.manifest.model)
    add_lora(system)
    checkpoint.restore(system)
    system.captioner = checkpoint.load_captioner()
    return system.eval()


@pytest.mark.parametrize(("name", "limit"), [("default", 60e6), ("paper-like", 15e6)])
def test_the_shipped_weights_fit_their_limits_and_pin_their_backbones(name, limit):
    sizes = [file.stat().st_size for file in (SHIPPED / name).iterdir()]
    assert sum(sizes) <= limit and max(sizes) <= 15e6
    model = read_checkpoint(name).manifest.model
    assert len(model.text.revision) == len(model.picture.revision) == 40


def test_merging_the_adapters_matches_peft(mini_checkpoint):
    checkpoint = read_checkpoint(mini_checkpoint)
    for name, tensor in checkpoint.tensors.items():
        if "lora_B" in name:
            tensor.normal_(0, 0.1)
    merged = checkpoint.load_system(Runtime.choose("cpu", fast=False))
    tokens = build_tokenizer(merged.config).tokenize(find_mentions("Ana is great", ["Ana"])[0])
    batch = collate([Query(tokens)], merged.device)
    torch.testing.assert_close(merged(batch).logits, with_adapters(checkpoint)(batch).logits)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"cut"), "corrupt"),
        (lambda folder: next(folder.glob("weights*")).unlink(), "missing"),
        (lambda folder: (folder / "config.json").write_text("{"), "not an ITMSC checkpoint"),
        (
            lambda folder: edit_manifest(folder, lambda m: m.update(format_version=99)),
            "newer ITMSC",
        ),
        (lambda folder: edit_manifest(folder, lambda m: m["model"].update(width=64)), "do not fit"),
        (lambda folder: edit_manifest(folder, lambda m: m["shards"].clear()), "do not fit"),
    ],
)
def test_a_damaged_checkpoint_is_never_served(copy, damage, cause):
    damage(copy)
    with pytest.raises(ModelError, match=cause):
        Analyzer.load(copy)


def test_a_pickled_backbone_is_never_opened(copy, tmp_path):
    (tmp_path / "pytorch_model.bin").write_bytes(b"pickle")
    edit_manifest(copy, lambda manifest: manifest["model"]["text"].update(name=str(tmp_path)))
    with pytest.raises(ModelError, match="no safetensors weights"):
        Analyzer.load(copy)


def test_a_failed_save_leaves_the_old_checkpoint_whole(copy):
    checkpoint = read_checkpoint(copy)
    with pytest.raises(OSError):
        extras = {"no/such/folder": b""}
        save_checkpoint(
            with_adapters(checkpoint), copy, name="", terms="", recipe={}, extras=extras
        )
    assert read_checkpoint(copy).manifest == checkpoint.manifest
    assert [path.name for path in copy.parent.iterdir()] == ["copy"]


def test_saving_never_replaces_other_files(copy):
    (copy / "thesis.tex").write_text("years of work")
    system = with_adapters(read_checkpoint(copy))
    with pytest.raises(InputError, match="not a checkpoint's"):
        save_checkpoint(system, copy, name="", terms="", recipe={}, extras={})


def test_a_hub_id_is_downloaded_once(copy, monkeypatch):
    calls = []

    def listing(name, **options):
        if not calls:
            raise hub.CachedRepoTreeNotFoundError("not yet")

    def snapshot(name, local_files_only=False, **options):
        calls.append((name, local_files_only))
        return copy

    monkeypatch.setattr(hub, "get_cached_repo_tree", listing)
    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    assert read_checkpoint("you/model").manifest == read_checkpoint("you/model").manifest
    assert calls == [("you/model", False), ("you/model", True)]


def test_a_backbone_without_its_tokenizer_is_never_served(copy, mini, tmp_path):
    bare = shutil.copytree(
        mini.root / "bert", tmp_path / "bare", ignore=shutil.ignore_patterns("tok*", "vocab*")
    )
    edit_manifest(copy, lambda manifest: manifest["model"]["text"].update(name=str(bare)))
    with pytest.raises(ModelError, match="tokenizer"):
        Analyzer.load(copy)


def test_a_failed_download_names_the_model(monkeypatch):
    def offline(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(hub, "snapshot_download", offline)
    with pytest.raises(ModelError, match=r"download the model some/model.*hf download some/model"):
        hub.fetch(Backbone(name="some/model"))
