"""The paper's study: each system on each data set with each seed, and the tables that result."""

import csv
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import stdev
from typing import Any

import numpy as np

from itmsc.config import LABELS, SHIPPED_CAPTIONER
from itmsc.data.examples import Example
from itmsc.data.tables import read_json_lines
from itmsc.errors import InputError
from itmsc.evaluation.analysis import analyze_rows
from itmsc.evaluation.intervals import (
    SCORES,
    Array,
    Statistic,
    accuracy,
    bootstrap,
    confusion_counts,
    difference,
    interval_text,
    paired_p_value,
)
from itmsc.evaluation.sets import post_keys
from itmsc.files import replacing
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.results import Result
from itmsc.runtime.caches import digest
from itmsc.training.pipeline import train
from itmsc.training.recipe import Recipe, make_recipe, read_settings, with_changes
from itmsc.training.study_data import StudySet

_REFERENCE = "paper"  # the system that each other is tested against


@dataclass(frozen=True)
class Study:
    """`systems` says of each preset whether it needs pixels."""

    systems: dict[str, bool]
    seeds: int
    changes: list[tuple[str, str]]
    out: Path
    cache: Path
    device: str | None = None

    def run(self, sets: list[StudySet], notes: list[str]) -> str:
        """Writes the tables, and returns them as Markdown."""
        if self.seeds < 1:
            raise InputError("A study needs one seed or more.")
        header, notes = ["System"], list(notes)
        rows = {system: [read_settings(system)["name"]] for system in self.systems}
        for data in sets:
            counts = {s: self._counts(s, data) for s in self.systems if self._can_run(s, data)}
            for measure, statistic in SCORES.items():
                header += [f"{data.name} {measure}", f"{data.name} {measure}, 95% interval"]
                for system, row in rows.items():
                    row += self._cells(counts[system], statistic) if system in counts else "––"
            notes += data.notes
            if left_out := ", ".join(system for system in self.systems if system not in counts):
                notes.append(
                    f"Left out on {data.name}, as they need pixels or captions: {left_out}."
                )
            notes += self._paired_tests(data.name, counts)
        notes.append(
            f"Test sets; mean and standard deviation over {self.seeds} seed(s). Intervals and "
            "tests resample the test posts, and leave out the variation between seeds."
        )
        return _write_tables(self.out, [header, *rows.values()], notes)

    def _can_run(self, system: str, data: StudySet) -> bool:
        if self.systems[system]:
            return data.pictures is not None
        model = self._recipe(system, data, 0).model
        only_captions = model.reads_caption and not read_settings(system)["model"]["picture"]
        return not only_captions or any(row.caption for row in data.test_rows)

    def _recipe(self, system: str, data: StudySet, seed: int) -> Recipe:
        preset = read_settings(system)
        settings = with_changes(preset, self.changes)
        settings |= {"sentiment": [data.source], "seed": seed}
        model = settings["model"]
        if data.name not in ("twitter2015", "twitter2017"):
            settings.pop("terms")  # the presets' terms are the benchmarks'
        if not data.pictures or not preset["model"]["picture"]:
            model |= {"picture": None, "gate": "none", "captioner": None}
        elif not data.captions and model.get("reads_caption", True):
            model.setdefault("captioner", SHIPPED_CAPTIONER)
        return make_recipe(settings)

    def _counts(self, system: str, data: StudySet) -> Array:
        """Each test post's confusion counts, with the seeds side by side."""
        rows = data.test_rows
        truth, posts = np.array([row.label for row in rows]), post_keys(rows)
        runs = (self._guesses(system, data, seed) for seed in range(self.seeds))
        return np.concatenate([confusion_counts(truth, guesses, posts) for guesses in runs], 1)

    def _guesses(self, system: str, data: StudySet, seed: int) -> list[int]:
        """Train and predict, unless a run with the same settings and data already has."""
        recipe = self._recipe(system, data, seed)
        key = digest(recipe.model_dump_json(exclude={"sentiment"}), data.content).hex()[:8]
        name = f"{system}-{data.name}-{seed}-{key}"
        saved, checkpoint = self.out / f"predictions/{name}.jsonl", self.out / "checkpoints" / name
        if not saved.exists():
            train(recipe, Path(), checkpoint, self.cache, device=self.device)
            rows = data.test_rows
            if not recipe.model.picture:
                rows = [replace(row, photo=None) for row in rows]
            analyzer = PostAnalyzer.load(checkpoint, device=self.device)
            lines = map(_prediction, rows, analyze_rows(analyzer, rows, "predicting"))
            with replacing(saved) as draft:
                draft.write_text("".join(json.dumps(line) + "\n" for line in lines))
            shutil.rmtree(checkpoint.with_name(f"{name}.run"), ignore_errors=True)
        return [LABELS.index(row["label"]) for row in read_json_lines(saved)]

    def _over_seeds(self, statistic: Statistic) -> Statistic:
        return lambda sums: np.mean([*map(statistic, np.split(sums, self.seeds, -1))], 0)

    def _cells(self, counts: Array, statistic: Statistic) -> list[str]:
        score = bootstrap(counts, self._over_seeds(statistic))
        each = [float(statistic(sums)) for sums in np.split(counts.sum(0), self.seeds)]
        spread = f" ± {stdev(each):.1f}" if self.seeds > 1 else ""
        return [f"{score:.1f}{spread}", interval_text(score) or "–"]

    def _paired_tests(self, name: str, counts: dict[str, Array]) -> list[str]:
        lines, statistic = [], self._over_seeds(accuracy)
        for system in counts if _REFERENCE in counts else ():
            if system != _REFERENCE:
                pair = counts[_REFERENCE], counts[system], statistic
                gap = difference(*pair)
                lines.append(
                    f"On {name}, the accuracy of {_REFERENCE} less that of {system}: {gap:+.1f} "
                    f"{interval_text(gap)}, paired p = {paired_p_value(*pair):.2g}."
                )
        return lines


def _prediction(row: Example, result: Result) -> dict[str, Any]:
    """A line of a predictions file."""
    [target] = result.targets
    assert row.label is not None
    attention = None if target.attention is None else target.attention.astype(float).round(6)
    return {
        **{"row": row.row, "text": row.text, "target": target.text, "span": target.span},
        **{"image": row.image, "picture_used": result.picture_used},
        **{"gold": LABELS[row.label], "label": target.label, **target.probabilities},
        "attention": None if attention is None else attention.tolist(),
    }


def _write_tables(folder: Path, table: list[list[str]], notes: list[str]) -> str:
    header, *rows = table
    ruled = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    grid = [f"| {' | '.join(row)} |" for row in ruled]
    markdown = "\n".join([*grid, "", *(f"- {note}" for note in notes), ""])
    marks = str.maketrans({"±": r"$\pm$", "–": "--", "%": r"\%"})
    lines = [" & ".join(row).translate(marks) + r" \\" for row in table]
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
