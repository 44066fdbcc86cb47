"""What a run did: scores before and after, confusion matrices and learning curves."""

import io
import json
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor

from itmsc.config import LABELS
from itmsc.evaluation.metrics import class_scores, confusion, label_scores

Report = dict[str, Any]


def dev_scores(logits: Tensor, labels: Tensor) -> dict[str, Any]:
    counts = confusion(labels.tolist(), logits.argmax(1).numpy())
    scores = class_scores(labels.tolist(), logits.argmax(1).numpy())
    return {
        **label_scores(labels.tolist(), logits.softmax(1).numpy()),
        "classes": {
            label: {name: float(values[index]) for name, values in scores.items()}
            for index, label in enumerate(LABELS)
        },
        "confusion": counts.tolist(),
    }


def _moments(report: Report) -> dict[str, Any]:
    return {moment: report[moment] for moment in ("before", "after") if moment in report}


def summary(report: Report) -> str:
    """The dev scores as Markdown."""
    lines = []
    for moment, scores in _moments(report).items():
        lines += [
            f"{moment.title()} training, on dev: accuracy {scores['accuracy']:.1f}, "
            f"macro-F1 {scores['macro_f1']:.1f}",
            "",
            "| true label | precision | recall |    F1 | as negative | as neutral | as positive |",
            "|------------|----------:|-------:|------:|------------:|-----------:|------------:|",
        ]
        for (label, row), counts in zip(
            scores["classes"].items(), scores["confusion"], strict=True
        ):
            lines.append(
                f"| {label:10} | {row['precision']:9.1f} | {row['recall']:6.1f} | {row['f1']:5.1f} "
                f"| {counts[0]:11} | {counts[1]:10} | {counts[2]:11} |"
            )
        lines.append("")
    if "general_after" in report:
        before, after = (report[f"general_{moment}"]["accuracy"] for moment in ("before", "after"))
        lines += [
            f"Accuracy on the shipped general posts, never trained on: {before:.1f} before, "
            f"{after:.1f} after.",
            "",
        ]
    return "\n".join(lines)


def _chart(report: Report) -> bytes:
    history, moments = report["history"]["joint"], _moments(report)
    figure = Figure(figsize=(3.4 * (2 + len(moments)), 3.2), layout="constrained")
    losses, scores, *matrices = figure.subplots(1, 2 + len(moments))
    titles = {"loss": "Training loss", "score": "Dev: mean of accuracy and F1"}
    for axes, key in ((losses, "loss"), (scores, "score")):
        axes.plot(
            *zip(*((row["epoch"], row[key]) for row in history if key in row), strict=True), "o-"
        )
        axes.set(title=titles[key], xlabel="epoch", xticks=[row["epoch"] for row in history])
    for axes, (moment, found) in zip(matrices, moments.items(), strict=True):
        counts = np.array(found["confusion"])
        axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max())
        for (row, column), count in np.ndenumerate(counts):
            axes.text(column, row, str(count), ha="center", va="center")
        axes.set(title=f"{moment.title()} training", xlabel="predicted", ylabel="true")
        axes.set_xticks(range(len(LABELS)), LABELS)
        axes.set_yticks(range(len(LABELS)), LABELS)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def report_files(report: Report, name: str, terms: str) -> dict[str, bytes]:
    """The files that stand beside the weights. The README is a model card for the hub."""
    card = (
        "---\nlanguage: en\ntags: [itmsc, targeted-sentiment]\n---\n"
        f"# {name}\n\nAn ITMSC checkpoint: open it with `itmsc.Analyzer.load`.\n\n"
        f"Terms of the weights: {terms}\n\n{summary(report)}\n![Learning curves](report.png)\n"
    )
    return {
        "README.md": card.encode(),
        "report.json": json.dumps(report, indent=1).encode() + b"\n",
        "report.png": _chart(report),
    }
