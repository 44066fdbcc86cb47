"""Train the text encoder and the ITMSC network on sentiment (Eq. 14) and boxes together."""

import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from itmsc.config import CELLS, LABELS
from itmsc.data.examples import Example
from itmsc.evaluation.metrics import auroc, label_scores
from itmsc.inference.queries import Query, collate
from itmsc.inputs.boxes import hits
from itmsc.model.system import System
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus
from itmsc.training.loop import Scores, fit
from itmsc.training.losses import box_loss, sentiment_loss
from itmsc.training.sampling import Sampler, TrainingRow

_BOX_DEV_ROWS = 300


class DevOutputs:
    """The model's answers to some queries. Processes each compute a share of them."""

    @torch.no_grad()
    def __init__(self, context: TrainingContext, system: System, queries: list[Query]) -> None:
        order = np.argsort([len(query.tokens.context.ids) for query in queries], kind="stable")
        rank, processes = context.accelerator.process_index, context.accelerator.num_processes
        found = torch.zeros(len(queries), len(LABELS) + 1 + CELLS, device=context.device)
        logits, presence, heatmaps = found.split([len(LABELS), 1, CELLS], 1)
        for start in range(32 * rank, len(order), 32 * processes):
            rows = order[start : start + 32].tolist()
            with context.autocast():
                encoded = system.encode(collate([queries[row] for row in rows], context.device))
                out = system.network(encoded.inputs)
            logits[rows], presence[rows, 0] = out.logits, encoded.presence.float()
            if out.target_cells is not None:
                heatmaps[rows] = out.target_cells.mean(1).float()
        parts = context.accelerator.reduce(found).cpu().split([len(LABELS), 1, CELLS], 1)
        self.logits = parts[0]  # (N, 3), before the temperature
        self.presence = parts[1][:, 0]  # (N,) logits
        self.hottest = [int(heat.argmax()) if heat.any() else None for heat in parts[2]]


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    choices = torch.logspace(-0.3, 0.7, 101)
    losses = torch.stack([cross_entropy(logits / choice, labels) for choice in choices])
    return float(choices[losses.argmin()])


def fit_class_bias(logits: Tensor, labels: Tensor) -> Tensor:
    """What to add to each label's logit, since training's mix of labels is not the world's."""
    bias, sharpness = (
        torch.zeros(len(LABELS), requires_grad=True),
        torch.ones((), requires_grad=True),
    )
    optimizer = torch.optim.LBFGS([bias, sharpness], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = cross_entropy(sharpness * (logits + bias), labels)
        value.backward()
        return value

    optimizer.step(loss)
    return bias.detach()


def _scores(rows: list[Example], out: DevOutputs) -> Iterator[tuple[str, float]]:
    """Whichever measures the rows have labels for."""
    if rows[0].label is not None:
        found = label_scores([row.label for row in rows], out.logits.softmax(1).numpy())
        yield from ((name, found[name]) for name in ("accuracy", "macro_f1"))
    cells = zip(out.hottest, rows, strict=True)
    if boxed := [hits(cell, row.boxes) for cell, row in cells if row.boxes and cell is not None]:
        yield "hit_rate", 100 * float(np.mean(boxed))
    shown = out.presence[[bool(row.boxes) for row in rows]]
    absent = out.presence[[row.boxes == [] for row in rows]]
    if len(shown) and len(absent) and not out.presence.isnan().any():
        yield "presence", auroc(shown.tolist(), absent.tolist())


def train_joint(
    context: TrainingContext,
    system: System,
    corpus: Corpus,
    sampler: Sampler,
    retained: list[TrainingRow],
    start: str | None,
) -> list[Scores]:
    """`start` identifies the checkpoint being fine-tuned, and `retained` holds answers to keep."""
    recipe = context.recipe
    labels = torch.tensor([row.label for split in corpus.sentiment for row in split.train])
    shares = labels.bincount(minlength=len(LABELS)).clamp(min=1) / len(labels)
    weights = shares**-recipe.mixing.balance
    weights = (weights / (weights * shares).sum()).to(context.device)

    def batches(rng: random.Random, epoch: int) -> list[list[TrainingRow]]:
        count = min(len(retained), round(recipe.mixing.retain * len(labels)))
        return sampler.epoch(rng, epoch, rng.sample(retained, count))

    def loss(rows: list[TrainingRow]) -> Tensor:
        if rows[0].label is None:
            return box_loss(system, rows, recipe.mixing)
        return sentiment_loss(system, rows, weights, recipe.mixing)

    dev = [(each, sampler.queries(each.rows)) for each in corpus.dev_sets]
    boxes = [
        replace(r, label=None)
        for r in corpus.boxes_dev[:: 1 + len(corpus.boxes_dev) // _BOX_DEV_ROWS]
    ]
    box_queries = sampler.box_queries(boxes)

    def score() -> Scores:
        scores: Scores = {}
        means = []
        for each, queries in dev:
            found = dict(_scores(each.rows, DevOutputs(context, system, queries)))
            prefix = f"{each.name} " if len(dev) > 1 else ""
            scores |= {prefix + name: value for name, value in found.items()}
            means.append((found["accuracy"] + found["macro_f1"]) / 2)
        if boxes:
            scores |= _scores(boxes, DevOutputs(context, system, box_queries))
        return {"score": float(np.average(means, weights=[d.weight for d, _ in dev])), **scores}

    settings = recipe.model_dump(exclude={"name", "terms", "tagger", "tags", "polish"})
    checkpoints = start, sampler.teacher and sampler.teacher.shards
    data = corpus.sentiment_digest, corpus.boxes_digest
    stage = context.stage("joint", settings, checkpoints, data)
    trained = nn.ModuleList(
        filter(None, [system.text_encoder, system.network, system.presence_head])
    )
    if system.locator:
        system.locator.requires_grad_(False)
    # Weights with a new, untrained part must never win.
    may_keep_start = start is not None and not recipe.retrain and not recipe.picture_rows
    return fit(stage, trained, recipe.joint, batches, loss, score, may_keep_start=may_keep_start)
