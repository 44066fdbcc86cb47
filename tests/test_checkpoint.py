import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from itmsc import Analyzer, InputError, ModelError
from itmsc.checkpoint.manifest import Manifest
from itmsc.checkpoint.storage import (
    SHIPPED,
    Checkpoint,
    build_system,
    build_tokenizer,
    read_checkpoint,
    save_checkpoint,
)
from itmsc.inference.queries import Query, collate
from itmsc.inputs.mentions import find_mentions
from itmsc.runtime.backends import Runtime
from itmsc.training.lora import add_lora
from tests.miniature import ASSETS

FORMAT_1 = Path(__file__).parent / "format-1"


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


def test_a_backbone_without_its_tokenizer_is_never_served(copy, mini, tmp_path):
    bare = shutil.copytree(
        mini.root / "bert", tmp_path / "bare", ignore=shutil.ignore_patterns("tok*", "vocab*")
    )
    edit_manifest(copy, lambda manifest: manifest["model"]["text"].update(name=str(bare)))
    with pytest.raises(ModelError, match="tokenizer"):
        Analyzer.load(copy)


def test_saving_never_replaces_an_edited_readme(copy):
    system = with_adapters(read_checkpoint(copy))
    with (copy / "README.md").open("a") as card:
        card.write("Trained on our own posts.")
    with pytest.raises(InputError, match="README.md.*may have been edited"):
        save_checkpoint(system, copy, name="", terms="", recipe={}, extras={})
    assert (copy / "README.md").read_text().endswith("own posts.")


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_format_1_checkpoint_gives_the_answers_that_it_gave_when_saved(name, monkeypatch):
    monkeypatch.chdir(FORMAT_1)  # its backbones lie beside it
    expected = json.loads((FORMAT_1 / "answers.json").read_text())[name]
    analyzer = Analyzer.load(FORMAT_1 / name, fast=False)
    result = analyzer.analyze("so Ana is great", ASSETS / "cat.jpg", ["Ana"], "a red square")
    assert read_checkpoint(FORMAT_1 / name).manifest.format_version == 1
    assert result.similarity == pytest.approx(expected["similarity"], abs=1e-3)
    assert result.targets[0].probabilities == pytest.approx(expected["probabilities"], abs=1e-3)
    np.testing.assert_allclose(result.targets[0].attention, expected["attention"], atol=1e-3)
    assert result.picture_text is None


def test_every_part_of_the_first_shipped_weights_still_has_its_place():
    """The layout of format 1's default weights, captioner and tagger included."""
    layout = json.loads((FORMAT_1 / "default-layout.json").read_text())
    manifest = Manifest.model_validate(layout["manifest"] | {"vocabulary": ["a"] * layout["words"]})
    tensors = {name: torch.zeros(shape) for name, shape in layout["shapes"].items()}
    system = Checkpoint(FORMAT_1, manifest, tensors).load_system(Runtime.choose("cpu", fast=False))
    assert system.captioner and system.tagger and not system.presence_head
    own = {name: weight for name, weight in system.state_dict().items() if name in tensors}
    assert len(own) > 100 and not any(weight.any() for weight in own.values())
