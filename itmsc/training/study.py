"""The paper's study: each system on each benchmark with each seed, and the tables that result."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from itmsc.config import LABELS
from itmsc.data.examples import drop_unusable_pictures, read_examples
from itmsc.data.images import ImageSource
from itmsc.data.tables import read_json_lines
from itmsc.errors import InputError
from itmsc.evaluation.metrics import label_scores
from itmsc.evaluation.sentiment import probabilities
from itmsc.files import replacing
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.runtime.caches import digest
from itmsc.training.pipeline import train
from itmsc.training.recipe import Recipe, make_recipe, read_settings, with_changes

BENCHMARKS = ("twitter2015", "twitter2017")
_MEASURES = {"accuracy": "accuracy", "macro_f1": "macro-F1"}


@dataclass(frozen=True)
class Study:
    data: Path
    out: Path
    cache: Path
    changes: list[tuple[str, str]]

    def run(self, systems: dict[str, bool], seeds: int) -> str:
        """`systems` says of each preset whether it needs pixels. Returns the table as Markdown."""
        benchmarks = [name for name in BENCHMARKS if (self.data / name).is_dir()]
        if not benchmarks or seeds < 1:
            raise InputError(f"A study needs a seed, and {' or '.join(BENCHMARKS)} in {self.data}.")
        notes = [f"{name} is absent." for name in BENCHMARKS if name not in benchmarks]
        rows = {system: [read_settings(system)["name"]] for system in systems}
        for benchmark in benchmarks:
            blind = not (self.data / f"{benchmark}_images").exists()
            skipped = [system for system, needs in systems.items() if needs and blind]
            if blind:
                notes.append(f"{benchmark} ran without pixels: there is no {benchmark}_images.")
            if skipped:
                notes.append(f"Left out on {benchmark}, as they need them: {', '.join(skipped)}.")
            for system, row in rows.items():
                runs = [] if system in skipped else range(seeds)
                scores = [self._scores(system, benchmark, seed, blind) for seed in runs]
                row += [_spread([each[measure] for each in scores]) for measure in _MEASURES]
        header = ["System", *(f"{b} {name}" for b in benchmarks for name in _MEASURES.values())]
        notes.append(f"Test sets; mean and standard deviation over {seeds} seed(s).")
        return _write_tables(self.out, [header, *rows.values()], notes)

    def _recipe(self, system: str, benchmark: str, seed: int, blind: bool) -> Recipe:
        source = {
            "train": f"{benchmark}/train.tsv",
            "dev": f"{benchmark}/dev.tsv",
            "captions": f"{benchmark}/captions-catr.json",
            "pictures": None if blind else f"{benchmark}_images",
        }
        preset = read_settings(system)
        settings = with_changes(preset, self.changes)
        settings |= {"sentiment": [source], "seed": seed}
        if blind or not preset["model"]["picture"]:
            settings["model"] |= {"picture": None, "gate": "none"}
        return make_recipe(settings)

    def _scores(self, system: str, benchmark: str, seed: int, blind: bool) -> dict[str, float]:
        """Train and predict, unless a run with the same settings already has."""
        recipe = self._recipe(system, benchmark, seed, blind)
        name = f"{system}-{benchmark}-{seed}-{digest(recipe.model_dump_json()).hex()[:8]}"
        saved = self.out / "predictions" / f"{name}.jsonl"
        if not saved.exists():
            checkpoint = self.out / "checkpoints" / name
            train(recipe, self.data, checkpoint, self.cache)
            lines = [json.dumps(row) + "\n" for row in self._predict(recipe, checkpoint)]
            with replacing(saved) as draft:
                draft.write_text("".join(lines))
            shutil.rmtree(checkpoint.with_name(f"{name}.run"))
        rows = list(read_json_lines(saved))
        truth = [LABELS.index(row["gold"]) for row in rows]
        return label_scores(truth, [[row[label] for label in LABELS] for row in rows])

    def _predict(self, recipe: Recipe, checkpoint: Path) -> list[dict[str, Any]]:
        [source] = recipe.sentiment
        sees = source.pictures and recipe.model.picture
        image_source = (
            ImageSource(self.data / str(source.pictures), confined=False) if sees else None
        )
        test = (self.data / source.train).with_name("test.tsv")
        rows, _ = read_examples(test, image_source, self.data / str(source.captions))
        rows, _ = drop_unusable_pictures(rows)
        found = probabilities(PostAnalyzer.load(checkpoint), rows, "predicting")
        return [
            {
                "row": row.row,
                "text": row.text,
                "target": row.target,
                "picture_used": bool(row.photo),
            }
            | {"gold": LABELS[row.label], "label": LABELS[chances.index(max(chances))]}
            | dict(zip(LABELS, chances, strict=True))
            for row, chances in zip(rows, found, strict=True)
            if row.label is not None
        ]


def _spread(values: list[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.1f}" if values else "–"
    return f"{mean(values):.1f} ± {stdev(values):.1f}"


def _write_tables(folder: Path, table: list[list[str]], notes: list[str]) -> str:
    header, *rows = table
    ruled = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    markdown = "\n".join([*(f"| {' | '.join(row)} |" for row in ruled), "", *notes, ""])
    lines = [" & ".join(row).replace("±", r"$\pm$").replace("–", "--") + r" \\" for row in table]
    latex = [
        *(f"% {note}" for note in notes),
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        *(r"\hline", lines[0], r"\hline", *lines[1:], r"\hline"),
        r"\end{tabular}",
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tables.md").write_text(markdown, "utf-8")
    (folder / "tables.tex").write_text("\n".join(latex) + "\n", "utf-8")
    with (folder / "tables.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(table)
    return markdown
