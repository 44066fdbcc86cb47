"""The worked examples of docs/backbones.md, as written, on tiny random models."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import transformers

from itmsc import Analyzer
from itmsc.cli import main
from itmsc.model.encoders import picture
from tests.miniature import ASSETS, SMALL, word_tokenizer

PAGE = (Path(__file__).parent.parent / "docs/backbones.md").read_text("utf-8")
TEXT_COMMANDS, SETTINGS, PICTURE_COMMANDS, NEW_FAMILY = re.findall(r"(?s)```\w+\n(.*?)```", PAGE)
QUICK = ["--set", "joint.epochs=1", "--set", "bfloat16=false", "--cache", "cache"]


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    shutil.copytree(ASSETS, tmp_path / "pictures")
    shutil.copy(ASSETS / "sample.csv", tmp_path / "labelled.csv")
    shutil.copy(ASSETS / "cat.jpg", tmp_path / "photo.jpg")
    monkeypatch.chdir(tmp_path)


def save(config, folder):
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return Path(folder).resolve()


def run(commands, *changes):
    train, analyze = (shlex.split(line)[1:] for line in commands.splitlines())
    assert main([*train, *QUICK, *changes]) == 0
    assert main(analyze) == 0
    return Analyzer.load(train[train.index("--out") + 1])


def test_a_text_encoder(mini):
    tokenizer = word_tokenizer()
    config = transformers.DistilBertConfig(
        vocab_size=len(tokenizer), dim=24, n_layers=2, n_heads=2, hidden_dim=32
    )
    folder = save(config, "tiny")
    tokenizer.save_pretrained(folder)
    commands = TEXT_COMMANDS.replace("distilbert/distilbert-base-uncased", str(folder))
    analyzer = run(commands, "--set", f"model.picture.name={mini.root / 'siglip'}")
    assert analyzer.config.text.name == str(folder)
    [target] = analyzer.analyze("Ana is great", "photo.jpg", ["Ana"]).targets
    assert sum(target.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("family", ["dinov2", "swin"])
def test_a_picture_backbone(mini, monkeypatch, family):
    if family == "swin":
        config = transformers.SwinConfig(embed_dim=4, depths=[1] * 4, num_heads=[1] * 4)
        monkeypatch.setitem(picture.FAMILIES, "swin", None)  # so that it is removed afterwards
        exec(NEW_FAMILY, dict(vars(picture)))
    else:
        config = transformers.Dinov2Config(image_size=518, patch_size=14, **SMALL)
    folder = save(config, "tiny")
    shutil.copy(mini.root / "resnet/preprocessor_config.json", folder)
    settings = SETTINGS.replace("FacebookAI/roberta-base", (mini.root / "bert").as_posix())
    Path("dino.toml").write_text(settings.replace("facebook/dinov2-small", folder.as_posix()))
    result = run(PICTURE_COMMANDS).analyze("Ana is great", "photo.jpg", ["Ana"], explain=True)
    [target] = result.targets
    assert target.attention.shape == (7, 7) and target.attention.sum() == pytest.approx(1)
    assert target.in_picture is None and len(target.word_effects) == len(target.words)


def test_every_known_family_is_listed():
    assert [kind for kind in picture.FAMILIES if f"`{kind}`" not in PAGE] == []
