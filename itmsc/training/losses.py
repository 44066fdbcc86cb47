"""The joint stage's losses. Each gives one value a row."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, kl_div

from itmsc.config import CELLS, LABELS
from itmsc.inference.queries import collate
from itmsc.model.network import Inputs
from itmsc.model.system import Encoded, System
from itmsc.training.locator import heat_loss
from itmsc.training.recipe import Mixing
from itmsc.training.sampling import TrainingRow

_BOX_WEIGHT = 0.3
_PRESENCE_WEIGHT = 0.5


def _anchor_loss(attention: Tensor | None, inputs: Inputs) -> Tensor | float:
    """Keeps the sentiment loss from pulling the heatmap away from the locator's map."""
    if attention is None or inputs.prior is None or inputs.focus is None or inputs.grid is None:
        return 0.0
    wanted = (inputs.prior * inputs.focus[:, None]).softmax(1)
    shown = attention.mean(1).clamp(min=1e-9)
    return kl_div(shown.log(), wanted, reduction="none").sum(1) * inputs.grid.mask.any(1)


def _presence_loss(
    system: System, encoded: Encoded, rows: list[TrainingRow], mixing: Mixing
) -> Tensor | float:
    if not system.presence_head:
        return 0.0
    logits = encoded.presence.nan_to_num(0)
    truth = logits.new_tensor([bool(row.shown) for row in rows])
    known = logits.new_tensor([row.shown is not None for row in rows])
    losses = binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return _PRESENCE_WEIGHT * known * losses * mixing.shown_weight ** (truth - 0.5)


def _heat_loss(attention: Tensor, rows: list[TrainingRow]) -> Tensor:
    heats = torch.stack([torch.zeros(CELLS) if row.heat is None else row.heat for row in rows])
    return heat_loss(attention.mean(1), heats.to(attention.device))


def clause_loss(attention: Tensor, rows: list[TrainingRow]) -> Tensor:
    """Asks Eq. 7 (B, heads, L) to attend to the other words of the target's own clause."""
    words, own = torch.zeros(2, len(rows), attention.shape[-1])
    for index, row in enumerate(rows):
        tokens = row.query.tokens
        if row.clause:
            named = {tokens.context.words[position].place for position in tokens.target_positions}
            for token, word in enumerate(tokens.context.words):
                if word.span and word.source == "tweet" and word.place not in named:
                    words[index, token] = 1
                    own[index, token] = row.clause[0] <= word.span[0] < row.clause[1]
                elif word.span and word.source != "tweet":
                    words[index, token] = 1
    weights, own = attention.mean(1), own.to(attention.device)
    share = (weights * own).sum(1) / (weights * words.to(own.device)).sum(1).clamp(min=1e-9)
    return -share.clamp(min=1e-6).log() * own.any(1)


def sentiment_loss(
    system: System, rows: list[TrainingRow], class_weights: Tensor, mixing: Mixing
) -> Tensor:
    """Eq. 14 and its helpers. A row with R-Drop (Liang et al. 2021) runs under two dropouts."""
    again = [index for index, row in enumerate(rows) if row.r_drop]
    passes = rows + [rows[index] for index in again]
    encoded = system.encode(collate([row.query for row in passes], system.device))
    out, one_hot = system.network(encoded.inputs), torch.eye(len(LABELS))
    truth = [r.label if isinstance(r.label, Tensor) else one_hot[r.label] for r in passes]
    eq_14 = cross_entropy(
        out.logits, torch.stack(truth).to(system.device), class_weights, reduction="none"
    )
    losses = eq_14 + _anchor_loss(out.target_cells, encoded.inputs)
    losses = losses + _presence_loss(system, encoded, passes, mixing)
    if mixing.target_boxes and out.target_cells is not None:
        losses = losses + mixing.target_boxes * _heat_loss(out.target_cells, passes)
    if mixing.clause_attention and out.target_words is not None:
        losses = losses + mixing.clause_attention * clause_loss(out.target_words.float(), passes)

    logs = out.logits.log_softmax(1)
    first, second = logs[again], logs[len(rows) :]
    disagreement = ((first.exp() - second.exp()) * (first - second)).sum(1) / 2  # symmetric KL
    strength = logs.new_tensor([rows[index].r_drop for index in again])
    merged = losses[: len(rows)].clone()
    merged[again] = (losses[again] + losses[len(rows) :]) / 2 + strength * disagreement
    return merged


def box_loss(system: System, rows: list[TrainingRow], mixing: Mixing) -> Tensor:
    """Boxes teach the network and the presence head. The text encoder is left to sentiment."""
    encoded = system.encode(collate([row.query for row in rows], system.device), frozen_text=True)
    attention = system.network(replace(encoded.inputs, focus=None)).target_cells
    located = _BOX_WEIGHT * _heat_loss(attention, rows)
    return located + _presence_loss(system, encoded, rows, mixing)
