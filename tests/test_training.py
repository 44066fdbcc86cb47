import json
import random
import shutil
import socket
import subprocess
import sys
from collections import Counter

import pytest
import torch
import transformers
from torch.nn.functional import normalize

from itmsc import Analyzer
from itmsc.checkpoint.storage import build_system, build_tokenizer, read_checkpoint
from itmsc.cli import main
from itmsc.data.examples import Example
from itmsc.data.shipped_posts import written_posts
from itmsc.inference.posts import Post
from itmsc.inference.queries import Query, collate
from itmsc.model.gate import CASES, Gate
from itmsc.training import loop
from itmsc.training.continuation import continued_model
from itmsc.training.corpus import Split, split_by_post
from itmsc.training.gate import fit_gate
from itmsc.training.joint import fit_class_bias, fit_temperature
from itmsc.training.losses import sentiment_loss
from itmsc.training.pipeline import train
from itmsc.training.recipe import DataSource, Mixing, make_recipe, merge, read_settings
from itmsc.training.sampling import TrainingRow, epoch_rows
from tests import miniature
from tests.miniature import ASSETS, SMALL, write_lines

LEARN = ("joint.epochs=12", "joint.rate=3e-3", "joint.batch_size=8")


def report(folder):
    return json.loads((folder / "report.json").read_text())


def test_every_stage_trains_and_the_result_serves(mini_checkpoint):
    history = report(mini_checkpoint)["history"]
    assert history.keys() == {"captioner", "locator", "joint", "polish", "tagger"}
    for stage in ("captioner", "locator", "tagger"):
        assert history[stage][-1]["loss"] < history[stage][0]["loss"]
    result = Analyzer.load(mini_checkpoint).analyze("Ana is great", ASSETS / "cat.jpg", ["Ana"])
    assert result.caption and result.targets[0].attention.sum() == pytest.approx(1)


def test_the_paper_preset_learns_from_benchmark_files_and_pixels(mini):
    folder = mini.train("paper", "paper", *LEARN)
    assert report(folder)["after"]["accuracy"] > 90
    result = Analyzer.load(folder).analyze("Ana is awful", ASSETS / "cat.jpg", ["Ana"], "a square")
    assert result.targets[0].label == "negative"
    assert result.similarity == result.caption_cosine and result.targets[0].in_picture is None
    assert "as in the paper" in result.model.method


def test_a_stopped_run_resumes_to_the_same_weights(mini, monkeypatch, capsys):
    unbroken = read_checkpoint(mini.train("paper", "unbroken", "joint.batch_size=8"))
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop, "WORK_A_SAVE", 0)
    backward, steps = loop._backward, []

    def stop_once(*args):
        steps.append(None)
        if len(steps) == 9:
            raise KeyboardInterrupt
        return backward(*args)

    monkeypatch.setattr(loop, "_backward", stop_once)
    arguments = mini.arguments("paper", "resumed", "joint.batch_size=8")
    assert main(arguments) == 130
    assert "again to resume" in capsys.readouterr().err
    assert main(arguments) == 0
    assert len(steps) == 2 * 6 + 1
    assert read_checkpoint(mini.root / "resumed").manifest.shards == unbroken.manifest.shards


def test_a_damaged_resume_file_starts_its_stage_afresh(mini, capsys):
    first = read_checkpoint(mini.train("paper", "damaged"))
    [state] = (mini.root / "damaged.run").iterdir()
    state.write_bytes(state.read_bytes()[:-99])
    assert read_checkpoint(mini.train("paper", "damaged")).manifest.shards == first.manifest.shards
    assert "is damaged, so joint starts afresh" in capsys.readouterr().out


def test_two_processes_match_one(mini):
    changes = ("model.dropout=0", "joint.batch_size=11")  # the last batch leaves a process empty
    one = read_checkpoint(mini.train("paper", "one", *changes))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    launch += ["--main_process_ip=127.0.0.1", f"--main_process_port={port}", "-m", "itmsc"]
    run = subprocess.run(
        [*launch, *mini.arguments("paper", "two", *changes)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    assert "2 processes" in run.stdout
    torch.testing.assert_close(
        read_checkpoint(mini.root / "two").tensors, one.tensors, atol=2e-4, rtol=1e-3
    )


def test_fine_tuning_reports_before_and_after_and_names_bad_pictures(
    mini, mini_checkpoint, tmp_path, capsys
):
    shutil.copytree(mini.data / "twitter2015_images", tmp_path / "pictures")
    (tmp_path / "pictures/0.png").unlink()
    (tmp_path / "pictures/1.png").write_text("not found")
    table = write_lines(tmp_path / "own.jsonl", mini.posts)
    changes = [word for change in (*LEARN, "bfloat16=false") for word in ("--set", change)]
    arguments = ["train", "--from", str(mini_checkpoint), "--train", str(table), *changes]
    assert main([*arguments, "--out", str(tmp_path / "tuned"), "--cache", str(tmp_path)]) == 0

    found = report(tmp_path / "tuned")
    assert found["after"]["macro_f1"] > found["before"]["macro_f1"]
    assert [line.split(":")[0] for line in found["unusable_pictures"]] == ["0.png", "1.png"]
    assert "2 pictures are unusable" in capsys.readouterr().out
    assert (tmp_path / "tuned/report.png").read_bytes().startswith(b"\x89PNG")
    tuned, start = (
        Analyzer.load(f).analyze("Ana", ASSETS / "cat.jpg")
        for f in (tmp_path / "tuned", mini_checkpoint)
    )
    assert (tuned.caption, tuned.model.terms) == (start.caption, start.model.terms)
    assert tuned.model.name == "tuned"
    assert {"general_before", "general_after"} < found.keys()
    relearnt = found["history"]["tagger"]
    assert len(relearnt) == 3 and relearnt[-1]["loss"] < relearnt[1]["loss"]


def test_fine_tuning_takes_the_model_settings_that_it_can_and_refuses_the_rest(
    mini, mini_checkpoint, tmp_path, capsys
):
    table = write_lines(tmp_path / "own.jsonl", [row | {"image": None} for row in mini.posts[:9]])
    arguments = ["train", f"--from={mini_checkpoint}", f"--train={table}", f"--cache={tmp_path}"]
    arguments += [f"--out={tmp_path / 'out'}", "--set=joint.epochs=1", "--set=bfloat16=false"]
    assert main([*arguments, "--set=model.width=64"]) == 2
    assert "model.width cannot change with --from" in capsys.readouterr().err
    assert main([*arguments, "--set=model.tweet_tokens=40"]) == 0
    assert read_checkpoint(tmp_path / "out").manifest.model.tweet_tokens == 40


def test_rehearsal_keeps_a_fine_tuned_model_near_its_starting_answers(mini, tmp_path):
    start = mini.train("bert", "start", *LEARN, "model.picture=false")
    rows = [row | {"image": None, "label": "negative"} for row in mini.posts]
    table, texts = write_lines(tmp_path / "own.jsonl", rows), written_posts("modern-dev")[:40]

    def answers(folder):
        results = Analyzer.load(folder, fast=False).analyze_batch(
            [Post(r.text, None, [r.target]) for r in texts]
        )
        return torch.tensor([[*result.targets[0].probabilities.values()] for result in results])

    drift = {}
    for retain in (0, 2):
        changes = (
            "joint.rate=2e-3",
            "bfloat16=false",
            f"mixing.retain={retain}",
            "mixing.calibrate=false",
        )
        arguments = ["train", f"--from={start}", f"--train={table}", f"--cache={tmp_path}"]
        assert (
            main([*arguments, f"--out={tmp_path}/{retain}", *(f"--set={c}" for c in changes)]) == 0
        )
        drift[retain] = (answers(tmp_path / str(retain)) - answers(start)).abs().mean()
    assert drift[2] < 0.7 * drift[0]


def continued(mini, preset, start, out, **more):
    few = {"per_epoch": 8, "dev_rows": 10}
    settings = read_settings(preset)
    sources = [source | few for source in settings["sentiment"]]
    rows = dict.fromkeys(
        ["plain", "pairs", "mosaics", "outspoken", "writing", "quoted", "dev_posts"], 12
    )
    changes = {"sentiment": sources, "picture_rows": rows, "tags": {"posts": 20}, "bfloat16": False}
    changes |= {stage: {"epochs": 1} for stage in ("joint", "captioner", "locator", "tagger")}
    model, kept = continued_model(start.manifest.model, settings["model"], set())
    assert kept == ["text", "picture"]
    recipe = make_recipe(merge(settings, changes) | {"model": model, **more})
    return train(recipe, mini.data, out, mini.root / "cache", start)["history"]


def test_the_tweets_preset_learns_to_caption_drawn_writing(mini, mini_checkpoint, tmp_path):
    start, few = read_checkpoint(mini_checkpoint), read_settings("tweets")["captions"]
    few = [source | {"groups": 8} for source in few]
    continued(mini, "tweets", start, tmp_path / "out", drawn_writing=30, captions=few)
    after = read_checkpoint(tmp_path / "out").manifest
    assert after.model.whole_words and not start.manifest.model.whole_words
    assert {"screenshot", "card", "meme"} <= {*after.vocabulary} - {*start.manifest.vocabulary}


def test_the_pictures_preset_adds_its_parts_to_a_checkpoint(mini, mini_checkpoint, tmp_path):
    start = read_checkpoint(mini_checkpoint)
    history = continued(mini, "pictures", start, tmp_path / "out")
    assert (
        "mvsa/posts-dev.jsonl presence" in history["joint"][0]
        and "tweets_presence" in history["locator"][0]
    )
    after = read_checkpoint(tmp_path / "out")
    assert after.manifest.vocabulary == [*start.manifest.vocabulary, "small"]
    assert after.tensors["presence_head.correction.weight"].any()
    result = Analyzer.load(after.folder).analyze("Ana", ASSETS / "cat.jpg", picture_text="great")
    assert [word.text for word in result.targets[0].words if word.source == "picture_text"] == [
        "great"
    ]


def test_the_temperature_undoes_a_known_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(5000, 3)
    labels = logits.softmax(1).multinomial(1)[:, 0]
    assert fit_temperature(2.5 * logits, labels) == pytest.approx(2.5, rel=0.06)


def test_the_fitted_gate_opens_for_a_posts_own_picture_only():
    torch.manual_seed(0)
    topics = torch.randn(200, 16)
    tweets, pictures, captions = (normalize(topics + torch.randn(200, 16) / 2) for _ in range(3))
    posts = zip(pictures[:100, None], tweets, captions, strict=False)
    fit_gate(gate := Gate(16), [Query(None, p, t, caption_phrase=c) for p, t, c in posts])
    for case in CASES:
        present, unseen = torch.tensor([case] * 100), slice(100, None)
        own, other = (
            gate(
                gate.measures(tweets[unseen].roll(shift, 0), pictures[unseen], captions[unseen]),
                present,
            )
            for shift in (0, 1)
        )
        assert own.mean() > 0.85 and other.mean() < 0.15


def test_training_on_text_alone_serves_no_untrained_part(mini, tmp_path):
    table = write_lines(tmp_path / "own.jsonl", [row | {"image": None} for row in mini.posts])
    assert main([*mini.arguments("default", "alone"), "--train", str(table)]) == 0
    result = Analyzer.load(mini.root / "alone").analyze("so Ana won", ASSETS / "cat.jpg")
    assert (result.caption, result.similarity, result.picture_used) == (None, None, False)
    assert (result.targets[0].text, result.targets[0].attention) == ("Ana", None)
    assert "non-commercial" not in result.model.terms


@pytest.mark.parametrize(
    ("text", "picture", "captioner"), [("Roberta", "clip", "blip"), ("DebertaV2", "resnet", "git")]
)
def test_other_backbones_and_captioners_load_through_the_same_code(
    mini, tmp_path, text, picture, captioner
):
    miniature.save_text_model(tmp_path / "text", text)
    miniature.save_picture_model(tmp_path / "picture", picture)
    tokenizer, vision = miniature.word_tokenizer(), {**SMALL, "image_size": 32}
    words = {**SMALL, "vocab_size": len(tokenizer), "bos_token_id": 2, "eos_token_id": 3}
    images = transformers.BlipImageProcessor(size={"height": 32, "width": 32})
    if captioner == "blip":
        config = transformers.BlipConfig(
            text_config=words | {"sep_token_id": 3}, vision_config=vision
        )
        transformers.BlipProcessor(images, tokenizer).save_pretrained(tmp_path / "captioner")
    else:
        config = transformers.GitConfig(vision_config=vision, **words)
        transformers.GitProcessor(images, tokenizer).save_pretrained(tmp_path / "captioner")
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(
        tmp_path / "captioner"
    )

    parts = [f"model.{part}.name={tmp_path / part}" for part in ("text", "picture", "captioner")]
    table = write_lines(tmp_path / "own.jsonl", mini.posts[:6])
    own = ["--train", str(table), "--images", str(mini.data / "mvsa/images.zip")]
    assert main([*mini.arguments("paper", text, *parts), *own]) == 0
    result = Analyzer.load(mini.root / text).analyze("Ana is great", ASSETS / "cat.jpg", ["Ana"])
    assert result.caption_generated and result.targets[0].attention.shape == (7, 7)


def test_the_dev_split_keeps_a_posts_targets_together():
    rows = [Example(f"Ana and Ben {n}", name, 0) for n in range(20) for name in ("Ana", "Ben")]
    rows += [Example(f"$T$ and Ben {n}", "Ana", 0) for n in range(20)]
    train, dev = ({row.text.split()[-1] for row in side} for side in split_by_post(rows, 0))
    assert (len(train), len(dev)) == (16, 4)


def test_an_epoch_holds_the_stated_label_shares():
    rows = [Example(f"Ana {n}", "Ana", n % 3) for n in range(90)]
    split = Split(DataSource(train="", per_epoch=20, shares=(1, 2, 1)), rows, [])
    drawn = epoch_rows(split, random.Random(0))
    assert Counter(row.label for row in drawn) == {0: 5, 1: 10, 2: 5}
    assert len({row.text for row in drawn}) == 20


def test_r_drop_adds_the_two_passes_symmetric_divergence(mini_checkpoint):
    system = build_system(read_checkpoint(mini_checkpoint).manifest.model).train()
    a, b = (
        Query(build_tokenizer(system.config).tokenize(Example(t, "Ana").mention, None))
        for t in ("Ana", "so Ana")
    )
    torch.manual_seed(0)
    alone, p, q = system(collate([a, b, b], system.device)).logits.softmax(1)
    torch.manual_seed(0)
    found = sentiment_loss(
        system, [TrainingRow(a, 0), TrainingRow(b, 2, r_drop=50)], torch.ones(3), Mixing()
    )
    divergence = ((p * (p / q).log()).sum() + (q * (q / p).log()).sum()) / 2
    assert divergence > 1e-4
    expected = [-alone[0].log(), -(p[2] * q[2]).log() / 2 + 50 * divergence]
    torch.testing.assert_close(found, torch.stack(expected), atol=1e-4, rtol=1e-4)


def test_a_misspelt_setting_is_an_error(mini, capsys):
    assert main(mini.arguments("paper", "never", "joint.epoch=1")) == 2
    assert "joint.epoch" in capsys.readouterr().err


def test_evaluate_measures_what_is_there_and_names_what_is_not(mini, mini_checkpoint, capsys):
    arguments = ["evaluate", f"--data={mini.data}", f"--model={mini_checkpoint}", "--limit=7"]
    capsys.readouterr()
    assert main([*arguments, "--json"]) == 0
    printed = capsys.readouterr()
    figures = json.loads(printed.out)
    assert {
        "flickr8k: heatmap hit rate",
        "mvsa similarity: AUROC",
        "flickr8k captions: CIDEr-D",
    } < set(figures)
    assert "has no coco" in printed.err


def test_the_class_bias_undoes_a_known_lean():
    torch.manual_seed(0)
    logits, lean = 2 * torch.randn(5000, 3), torch.tensor([1.0, -1.0, 0.0])
    bias = fit_class_bias(3 * logits + lean, logits.softmax(1).multinomial(1)[:, 0])
    torch.testing.assert_close(bias - bias.mean(), -lean, atol=0.25, rtol=0)


def test_each_epoch_may_have_its_own_count():
    split = Split(DataSource(train="", per_epoch=[0, 5, 9]), [Example("Ana", "Ana", 0)] * 20, [])
    assert [len(epoch_rows(split, random.Random(0), epoch)) for epoch in range(4)] == [0, 5, 9, 9]
