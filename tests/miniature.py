"""A data folder and random-weight backbones small enough to train every stage in seconds."""

import io
import json
import random
import string
import zipfile
from pathlib import Path

import sentencepiece
import torch
import transformers
from PIL import Image, ImageDraw

from itmsc.cli import main

ASSETS = Path(__file__).parent.parent / "assets"
COLOURS = ["red", "green", "blue", "yellow"]
OPINIONS = {"negative": "awful", "neutral": "here", "positive": "great"}
NAMES = ["Ana", "Ben", "Cleo", "Dev", "Eve", "Finn", "Gus"]
TEXT_SETS = (
    "semeval2015-topics semeval2016-topics newsmtsc dong2014 restaurants laptops airlines sentfin "
    "mams"
)
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}


def picture_bytes(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def word_tokenizer():
    letters = string.ascii_lowercase + string.digits
    words = [*OPINIONS.values(), *COLOURS, *letters, *string.punctuation]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{c}" for c in letters)]
    return transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})


def save_text_model(folder, family="Bert"):
    tokenizer = word_tokenizer()
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(tokenizer), pad_token_id=0, initializer_range=0.2, **SMALL
    )
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_picture_model(folder, family):
    if family == "siglip":
        text = {**SMALL, "vocab_size": 40, "bos_token_id": None, "eos_token_id": 1}
        config = transformers.SiglipConfig(text_config=text, vision_config=SMALL)
    elif family == "clip":
        config = transformers.CLIPConfig(text_config=SMALL, vision_config=SMALL)
    else:
        config = transformers.ResNetConfig(
            embedding_size=8, hidden_sizes=[8, 8, 16, 24], depths=[1] * 4
        )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    normal = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(normal))
    if family == "siglip":
        with (folder / "spiece.model").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter([" ".join(string.ascii_lowercase), *COLOURS]),
                model_writer=file,
                model_type="char",
                bos_id=-1,
                eos_id=1,
                minloglevel=2,
            )
        transformers.SiglipTokenizer(str(folder / "spiece.model")).save_pretrained(folder)


class Miniature:
    def __init__(self, root):
        self.root, self.data = root, root / "data"
        torch.manual_seed(0)
        save_text_model(root / "bert")
        for family in ("siglip", "resnet"):
            save_picture_model(root / family, family)
        self._write_data(random.Random(0))

    def _write_data(self, rng):
        """The same layout as the real data folder: coloured squares, and three-word opinions."""
        posts, phrases, groups, pictures = [], [], [], {}
        for number in range(75):
            colour, name, label = rng.choice(COLOURS), rng.choice(NAMES), rng.choice([*OPINIONS])
            x, y, file = rng.random() * 0.6, rng.random() * 0.6, f"{number}.png"
            image = Image.new("RGB", (64, 64), "white")
            ImageDraw.Draw(image).rectangle([64 * x, 64 * y, 64 * x + 25, 64 * y + 25], colour)
            pictures[file] = picture_bytes(image)
            text = f"{name} is {OPINIONS[label]} {number}"
            posts.append({"text": text, "target": name, "image": file, "label": label})
            caption = f"a man in {colour} on a wall"
            box = {"span": [0, 5], "kind": "people", "boxes": [[x, y, x + 0.4, y + 0.4]]}
            thing = {"span": [9, 9 + len(colour)], "kind": "other"}
            row = {"text": caption, "image": file, **box}
            phrases += [row, row | thing]
            groups.append(
                {"image": file, "captions": [caption, *[f"a {colour} square on a wall"] * 2]}
            )
        self.posts = posts[:60]

        for split, first, last in (("train", 0, 45), ("dev", 45, 60), ("test", 60, 75)):
            rows = posts[first:last]
            self._write_labels(split, rows, phrases[2 * first : 2 * last : 2])
            write_lines(
                self.data / f"mvsa/posts-{split}.jsonl", [r | {"target": None} for r in rows]
            )
            write_lines(
                self.data / f"flickr8k/phrases-{split}.jsonl", phrases[2 * first : 2 * last]
            )
            write_lines(self.data / f"flickr8k/captions-{split}.jsonl", groups[first:last])
            for year in ("twitter2015", "twitter2017"):
                self._write_benchmark(year, split, rows, pictures)
        for name in ("mvsa", "flickr8k", "oasis"):
            with zipfile.ZipFile(self.data / name / "images.zip", "w") as archive:
                for file, content in pictures.items():
                    archive.writestr(file, content)
        for name in ("semeval2017-topics", "airlines", "sentfin"):
            rows = [row | {"image": None} for row in posts[45:60]]
            write_lines(self.data / f"targeted-text/{name}-dev.jsonl", rows)
        for name in TEXT_SETS.split():
            rows = [row | {"image": None} for row in posts[:12]]
            write_lines(self.data / f"targeted-text/{name}-train.jsonl", rows)
        for name in ("coco", "flickr30k", "conceptual"):
            write_lines(self.data / f"caption-text/{name}.jsonl", groups[:8])
        (self.data / "tweet-entities").mkdir()
        for split, names in (("train", NAMES), ("dev", ["Hana", "Ivo"])):
            tweets = (f"IMGID:1\n{name}\tB-PER\nin\tO\nLima\tB-LOC\n\n" for name in names)
            (self.data / f"tweet-entities/{split}.txt").write_text("".join(tweets))

    def _write_labels(self, split, posts, boxed):
        """Each post's targets, caption and mood, and a valence for its picture."""
        labels, ratings = [], []
        for number, (post, phrase) in enumerate(zip(posts, boxed, strict=True)):
            name, label = post["target"], post["label"]
            shown = {"span": [0, len(name)], "label": label, "boxes": phrase["boxes"]}
            absent = {"span": [len(name) + 1, len(name) + 3], "label": "neutral", "boxes": []}
            targets = [each | {"text_label": each["label"]} for each in (shown, absent)]
            caption, stem = "a small square on a wall", Path(post["image"]).stem
            labels.append({"id": stem, "mood": label, "caption": caption, "targets": targets})
            kind = ("person", "scenery", "object", "animal")[number % 4]
            valence = (2, 4.2, 6)[[*OPINIONS].index(label)]
            ratings.append({"image": post["image"], "kind": kind, "valence": valence})
        write_lines(self.data / f"mvsa/labels-{split}.jsonl", labels)
        write_lines(self.data / f"oasis/pictures-{split}.jsonl", ratings)

    def _write_benchmark(self, year, split, rows, pictures):
        lines = ["index\t#1 Label\t#2 ImageID\t#3 String\t#3 String"]
        for index, row in enumerate(rows):
            text, label = row["text"].replace(row["target"], "$T$"), [*OPINIONS].index(row["label"])
            lines.append(f"{index}\t{label}\t{row['image']}\t{text}\t{row['target']}")
        for folder in (year, f"{year}_images"):
            (self.data / folder).mkdir(exist_ok=True)
        (self.data / year / f"{split}.tsv").write_text("\n".join(lines))
        for kind in ("blip2", "catr", "multi"):
            captions = dict.fromkeys(pictures, "a square on a wall")
            (self.data / year / f"captions-{kind}.json").write_text(json.dumps(captions))
        for file, content in pictures.items():
            (self.data / f"{year}_images" / file).write_bytes(content)

    def settings(self, preset, *changes):
        picture = self.root / ("siglip" if preset == "default" else "resnet")
        small = [
            f"model.text.name={self.root / 'bert'}",
            f"model.picture.name={picture}",
            *("model.width=32", "model.heads=2", "model.feed_forward=32", "bfloat16=false"),
            *(f"{stage}.epochs=2" for stage in ("joint", "captioner", "locator", "tagger")),
            *changes,
        ]
        return [word for change in small for word in ("--set", change)]

    def arguments(self, preset, name, *changes):
        return [
            *("train", "--config", preset, "--data", str(self.data)),
            *("--out", str(self.root / name), "--cache", str(self.root / "cache")),
            *self.settings(preset, *changes),
        ]

    def train(self, preset, name, *changes):
        assert main(self.arguments(preset, name, *changes)) == 0
        return self.root / name
