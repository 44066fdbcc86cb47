"""The one training loop: it shows progress, keeps the best epoch by dev, and resumes."""

import io
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm import tqdm

from itmsc.files import replacing
from itmsc.training.recipe import Schedule

Row = TypeVar("Row")
Scores = dict[str, float]  # "score" chooses the epoch

SAVE_SECONDS = 60
WORK_A_SAVE = 60  # a large state is saved less often, so that saving stays a sliver of the time


@dataclass(frozen=True)
class Stage:
    """One part's training: where its state is kept, and what it runs on."""

    name: str
    state_file: Path
    accelerator: Accelerator
    device: torch.device
    autocast: Callable[[], torch.autocast]
    seed: int


def length_batches(
    rows: Sequence[Row], length: Callable[[Row], int], size: int, rng: random.Random
) -> list[list[Row]]:
    """Shuffled batches whose rows are of similar length, so that little work goes on padding."""
    shuffled = rng.sample(list(rows), len(rows))
    batches = []
    for start in range(0, len(shuffled), 25 * size):
        pool = sorted(shuffled[start : start + 25 * size], key=length)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches


def _rate_factor(progress: float, warm_up: float) -> float:
    return progress / warm_up if progress < warm_up else (1 - progress) / (1 - warm_up)


def _copy(weights: Sequence[Tensor]) -> list[Tensor]:
    return [weight.detach().clone() for weight in weights]


@torch.no_grad()
def _assign(weights: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)


def _optimizer(weights: list[nn.Parameter], schedule: Schedule) -> torch.optim.AdamW:
    groups = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _backward(
    batch: list[Row], loss: Callable[[list[Row]], Tensor], weights: list[nn.Parameter], stage: Stage
) -> float:
    """Leave the batch's mean gradient in `weights`. Processes each take a share of the rows."""
    accelerator = stage.accelerator
    share = batch[accelerator.process_index :: accelerator.num_processes]
    value = torch.zeros((), device=accelerator.device)
    if share:
        with stage.autocast():
            value = loss(share).sum() / len(batch)
        value.backward()
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    if accelerator.use_distributed:  # in one message, since each has a fixed cost
        summed = accelerator.reduce(torch.cat([gradient.flatten() for gradient in gradients]))
        gradients = list(summed.split([weight.numel() for weight in weights]))
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient.view_as(weight)
    return float(accelerator.reduce(value.detach()))


def fit(
    stage: Stage,
    module: nn.Module,
    schedule: Schedule,
    batches: Callable[[random.Random], list[list[Row]]],
    loss: Callable[[list[Row]], Tensor],
    score: Callable[[], Scores],
    *,
    may_keep_start: bool = False,
) -> list[Scores]:
    """Train `module`, leave it at its best epoch, and return each epoch's scores.

    `batches` draws an epoch, and `loss` gives one value a row. With `may_keep_start`, the weights
    as they came compete as epoch 0.
    """
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    optimizer = _optimizer(weights, schedule)
    main = stage.accelerator.is_main_process
    state: dict[str, Any] = {"epoch": 0, "step": 0, "loss": 0.0, "history": []}

    def judge(**facts: float) -> None:
        """Score the averaged weights on dev, and remember them if they are the best so far."""
        current = _copy(weights)
        _assign(weights, state.get("average", current))
        with torch.no_grad():
            module.eval()
            scores = {"epoch": state["epoch"], **facts, **score()}
        if all(scores["score"] >= past["score"] for past in state["history"]):
            state["best"] = _copy(weights)
        state["history"].append(scores)
        _assign(weights, current)
        if main:
            tqdm.write(f"{stage.name}: " + ", ".join(f"{k} {v:.4g}" for k, v in scores.items()))

    def unfinished() -> bool:
        scores = [past["score"] for past in reversed(state["history"])]
        stale = scores.index(max(scores)) if scores else 0
        return bool(state["epoch"] < schedule.epochs and stale < (schedule.patience or math.inf))

    def save() -> float:
        """Returns when the next save is due."""
        began = time.monotonic()
        if unfinished():
            kept = state | {"weights": _copy(weights), "optimizer": optimizer.state_dict()}
        else:
            kept = {key: state[key] for key in ("epoch", "step", "best", "history")}
        if main:
            content = io.BytesIO()  # torch's own writer would hide the cause of a full disk
            torch.save(kept, content)
            with replacing(stage.state_file) as draft:
                draft.write_bytes(content.getbuffer())
        now = time.monotonic()
        return now + max(SAVE_SECONDS, WORK_A_SAVE * (now - began))

    if stage.state_file.exists():
        state = torch.load(stage.state_file, "cpu", weights_only=True)
        if "average" in state:
            state["average"] = [each.to(stage.accelerator.device) for each in state["average"]]
        if "weights" in state:
            _assign(weights, state.pop("weights"))
            optimizer.load_state_dict(state.pop("optimizer"))
    else:
        if schedule.averaging:
            state["average"] = _copy(weights)
        if may_keep_start:
            judge()
    stage.accelerator.wait_for_everyone()

    due, bar = time.monotonic() + SAVE_SECONDS, None
    while unfinished():
        epoch = batches(random.Random(f"{stage.seed}/{state['epoch']}"))
        steps = schedule.epochs * len(epoch)
        done = state["epoch"] * len(epoch) + state["step"]
        if bar is None:
            bar = tqdm(desc=stage.name, total=steps, initial=done, smoothing=0.02, disable=not main)
        module.train()
        for batch in epoch[state["step"] :]:
            # Seeding each step makes a resumed run the same as an unbroken one.
            torch.manual_seed(hash((stage.seed, done, stage.accelerator.process_index)))
            state["loss"] += _backward(batch, loss, weights, stage) / len(epoch)
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            for group in optimizer.param_groups:
                group["lr"] = schedule.rate * _rate_factor((done + 0.5) / steps, schedule.warm_up)
            optimizer.step()
            optimizer.zero_grad()
            done += 1
            state["step"] += 1
            if schedule.averaging:
                pull = max(1 - math.exp(-1 / (schedule.averaging * len(epoch))), min(1, 4 / done))
                torch._foreach_lerp_(state["average"], [w.detach() for w in weights], pull)
            bar.update()
            if time.monotonic() > due:
                due = save()
        mean_loss = state["loss"]
        state |= {"epoch": state["epoch"] + 1, "step": 0, "loss": 0.0}
        judge(loss=mean_loss)
        due = save()
    if bar is not None:
        bar.close()
    _assign(weights, state["best"])
    module.eval()
    return list(state["history"])
