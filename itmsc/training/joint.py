"""Train the text encoder and the ITMSC network on sentiment (Eq. 14) and boxes together."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, kl_div

from itmsc.config import CELLS, LABELS
from itmsc.evaluation.metrics import label_scores
from itmsc.inference.queries import Query, collate
from itmsc.inputs.boxes import hits
from itmsc.model.network import Inputs
from itmsc.model.system import System
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus
from itmsc.training.locator import heat_loss
from itmsc.training.loop import Scores, fit
from itmsc.training.sampling import Item, Sampler

_BOX_DEV_ROWS = 600
_BOX_WEIGHT = 0.3


@torch.no_grad()
def predict(
    context: TrainingContext, system: System, queries: list[Query], cells: bool = False
) -> Tensor:
    """Logits (N, 3) before the temperature, or with `cells`, the heatmaps (N, 49)."""
    order = np.argsort([len(query.tokens.context.ids) for query in queries], kind="stable")
    rank, processes = context.accelerator.process_index, context.accelerator.num_processes
    found = torch.zeros(len(queries), CELLS if cells else len(LABELS), device=context.device)
    for start in range(32 * rank, len(order), 32 * processes):
        rows = order[start : start + 32].tolist()
        with context.autocast():
            out = system(collate([queries[row] for row in rows], context.device))
        found[rows] = (out.target_cells.mean(1) if cells else out.logits).float()
    return context.accelerator.reduce(found).cpu()


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    choices = torch.logspace(-0.3, 0.7, 101)
    losses = torch.stack([cross_entropy(logits / choice, labels) for choice in choices])
    return float(choices[losses.argmin()])


def _anchor_loss(attention: Tensor | None, inputs: Inputs) -> Tensor | float:
    """Keeps the sentiment loss from pulling the heatmap away from the locator's map."""
    if attention is None or inputs.prior is None or inputs.focus is None or inputs.grid is None:
        return 0.0
    wanted = (inputs.prior * inputs.focus[:, None]).softmax(1)
    shown = attention.mean(1).clamp(min=1e-9)
    return kl_div(shown.log(), wanted, reduction="none").sum(1) * inputs.grid.mask.any(1)


def sentiment_loss(system: System, items: list[Item], class_weights: Tensor) -> Tensor:
    """One value a row. A row with R-Drop (Liang et al. 2021) runs twice, under two dropouts."""
    again = [row for row, item in enumerate(items) if item.r_drop]
    passes = items + [items[row] for row in again]
    inputs = system.encode(collate([item.query for item in passes], system.device)).inputs
    out = system.network(inputs)
    truth = torch.tensor([item.label for item in passes], device=system.device)
    eq_14 = cross_entropy(out.logits, truth, class_weights, reduction="none")
    losses = eq_14 + _anchor_loss(out.target_cells, inputs)

    logs = out.logits.log_softmax(1)
    first, second = logs[again], logs[len(items) :]
    disagreement = ((first.exp() - second.exp()) * (first - second)).sum(1) / 2  # symmetric KL
    strength = logs.new_tensor([items[row].r_drop for row in again])
    merged = losses[: len(items)].clone()
    merged[again] = (losses[again] + losses[len(items) :]) / 2 + strength * disagreement
    return merged


def train_joint(
    context: TrainingContext, system: System, corpus: Corpus, sampler: Sampler, start: str | None
) -> list[Scores]:
    """`start` identifies the checkpoint that is being fine-tuned, if one is."""
    recipe, device = context.recipe, context.device
    labels = torch.tensor([row.label for split in corpus.sentiment for row in split.train])
    shares = labels.bincount(minlength=len(LABELS)).clamp(min=1) / len(labels)
    weights = shares**-recipe.mixing.balance
    weights = (weights / (weights * shares).sum()).to(device)

    def loss(items: list[Item]) -> Tensor:
        heats = [item.heat for item in items if item.heat is not None]
        if not heats:
            return sentiment_loss(system, items, weights)
        with torch.no_grad():  # boxes teach the network; the encoder is left to sentiment
            inputs = system.encode(collate([item.query for item in items], device)).inputs
        attention = system.network(replace(inputs, focus=None)).target_cells
        return _BOX_WEIGHT * heat_loss(attention.mean(1), torch.stack(heats).to(device))

    dev = [(split, sampler.queries(split.dev)) for split in corpus.sentiment if split.dev]
    boxes = corpus.boxes_dev[:: 1 + len(corpus.boxes_dev) // _BOX_DEV_ROWS]
    box_queries = sampler.box_queries(boxes)

    def score() -> Scores:
        scores: Scores = {}
        means = []
        for split, queries in dev:
            probabilities = predict(context, system, queries).softmax(1).numpy()
            found = label_scores([row.label for row in split.dev], probabilities)
            prefix = f"{split.source.dev} " if len(dev) > 1 else ""
            scores |= {prefix + name: found[name] for name in ("accuracy", "macro_f1")}
            means.append((found["accuracy"] + found["macro_f1"]) / 2)
        if boxes:
            hottest = predict(context, system, box_queries, cells=True).argmax(1).tolist()
            found_boxes = [hits(c, row.boxes or []) for c, row in zip(hottest, boxes, strict=True)]
            scores["hit_rate"] = 100 * float(np.mean(found_boxes))
        dev_weights = [split.source.dev_weight for split, _ in dev]
        return {"score": float(np.average(means, weights=dev_weights)), **scores}

    settings = recipe.model_dump(exclude={"name", "terms", "tagger", "polish"})
    inputs_ = (settings, start, corpus.sentiment_digest, corpus.boxes_digest)
    trained = nn.ModuleList([system.text_encoder, system.network])
    return fit(
        context.stage("joint", *inputs_),
        trained,
        recipe.joint,
        sampler.epoch,
        loss,
        score,
        may_keep_start=start is not None,
    )
