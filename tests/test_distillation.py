import pytest
import torch

from itmsc import Analyzer
from itmsc.checkpoint.storage import read_checkpoint
from itmsc.data.examples import Example
from itmsc.errors import InputError
from itmsc.training.context import TrainingContext
from itmsc.training.distillation import Teacher
from itmsc.training.pipeline import train
from itmsc.training.recipe import make_recipe, preset_names, read_settings
from tests.miniature import write_lines

LEARN = {"epochs": 12, "rate": 3e-3, "batch_size": 8}


@pytest.fixture(scope="module")
def teacher(mini):
    return mini.train(
        "bert", "teacher", *(f"joint.{k}={v}" for k, v in LEARN.items()), "model.picture=false"
    )


def recipe(teacher, **source):
    model = read_checkpoint(teacher).manifest.model
    settings = {"model": model, "joint": LEARN, "bfloat16": False, "teacher": str(teacher)}
    return make_recipe(settings | {"sentiment": [source]})


def test_the_teacher_takes_its_share_of_a_label_unless_the_picture_decides(mini, teacher, tmp_path):
    context = TrainingContext(recipe(teacher, train="", distil=1), mini.data, tmp_path, tmp_path)
    text, name = mini.posts[0]["text"], mini.posts[0]["target"]
    rows = [Example(text, name, 0), Example(text, name, 0, text_label=1), Example(text, name, 0)]
    soft = Teacher(context, str(teacher)).soft_labels(rows, {0: 0.25, 1: 0.25, 2: 0})
    answer = Analyzer.load(teacher).analyze(text, targets=[name]).targets[0].probabilities
    expected = 0.25 * torch.tensor([*answer.values()]) + torch.tensor([0.75, 0, 0])
    assert soft.keys() == {0} and torch.allclose(soft[0], expected, atol=1e-4)


def test_a_student_learns_from_its_teacher_what_its_own_labels_lack(mini, teacher, tmp_path):
    posts = [row | {"image": None} for row in mini.posts]
    write_lines(tmp_path / "train.jsonl", [row | {"label": "neutral"} for row in posts[:45]])
    write_lines(tmp_path / "dev.jsonl", posts[45:])
    taught = recipe(teacher, train="train.jsonl", dev="dev.jsonl", distil=1)
    assert train(taught, tmp_path, tmp_path / "out", tmp_path)["after"]["accuracy"] > 80


def test_a_teacher_that_no_source_asks_is_an_error(teacher):
    with pytest.raises(InputError, match="need each other"):
        recipe(teacher, train="rows.jsonl")


@pytest.mark.parametrize("preset", sorted({*preset_names()} - {"fine-tune"}))
def test_every_whole_preset_is_a_valid_recipe(preset):
    assert make_recipe(read_settings(preset)).sentiment
