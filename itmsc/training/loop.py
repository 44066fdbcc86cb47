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
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from itmsc.files import replacing
from itmsc.runtime.caches import digest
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


class _Objective(nn.Module):
    """A loss function with the weights that it trains, as one module for processes to share."""

    def __init__(self, weights: nn.ParameterList, loss: Callable[[list[Any]], Tensor]) -> None:
        super().__init__()
        self.weights, self._loss = weights, loss

    def forward(self, draw_rows: Callable[[], list[Any]]) -> Tensor:
        return self._loss(draw_rows()).sum()


def _backward(batch: list[Row], objective: nn.Module, stage: Stage) -> float:
    """Leave the batch's mean gradient in the weights. Processes each take a share of the rows."""
    accelerator = stage.accelerator
    share = batch[accelerator.process_index :: accelerator.num_processes]
    # Gradients are averaged over processes, and one with no rows must still take part.
    scale = accelerator.num_processes / len(batch) if share else 0
    with stage.autocast():
        value = scale * objective(lambda: share or batch[:1])
    value.backward()
    return float(accelerator.reduce(value.detach(), "mean"))


def _copy(weights: nn.ParameterList) -> dict[str, Tensor]:
    return {name: weight.clone() for name, weight in weights.state_dict().items()}


def _optimizer(weights: nn.ParameterList, schedule: Schedule) -> torch.optim.AdamW:
    groups = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, schedule.rate, betas=(0.9, 0.99), fused=True)


def _write_state(stage: Stage, state: dict[str, Any]) -> None:
    content = io.BytesIO()  # torch's own writer would hide the cause of a full disk
    torch.save(state, content)
    with replacing(stage.state_file) as draft:
        draft.write_bytes(digest(content.getvalue()) + content.getbuffer())


def _read_state(stage: Stage) -> dict[str, Any] | None:
    if not stage.state_file.exists():
        return None
    saved = stage.state_file.read_bytes()
    checksum, content = saved[:32], saved[32:]
    if checksum != digest(content):
        stage.accelerator.print(f"{stage.state_file} is damaged, so {stage.name} starts afresh.")
        return None
    return dict(torch.load(io.BytesIO(content), "cpu", weights_only=True))


def fit(
    stage: Stage,
    module: nn.Module,
    schedule: Schedule,
    batches: Callable[[random.Random, int], list[list[Row]]],
    loss: Callable[[list[Row]], Tensor],
    score: Callable[[], Scores],
    *,
    may_keep_start: bool = False,
) -> list[Scores]:
    """Train `module`, leave it at its best epoch, and return each epoch's scores.

    `batches` draws the numbered epoch, and `loss` gives one value a row. With `may_keep_start`,
    the weights as they came compete as epoch 0.
    """
    weights = nn.ParameterList(weight for weight in module.parameters() if weight.requires_grad)
    main, start = stage.accelerator.is_main_process, _copy(weights) if schedule.pull_back else {}
    state = _read_state(stage) or {"epoch": 0, "step": 0, "loss": 0.0, "history": []}

    def draw() -> list[list[Row]]:
        return batches(random.Random(f"{stage.seed}/{state['epoch']}"), state["epoch"])

    def unfinished() -> bool:
        scores = [past["score"] for past in reversed(state["history"])]
        stale = scores.index(max(scores)) if scores else 0
        return bool(state["epoch"] < schedule.epochs and stale < (schedule.patience or math.inf))

    epoch = draw() if unfinished() else []
    size = state.setdefault("steps_an_epoch", len(epoch))
    steps, optimizer = schedule.epochs * size, _optimizer(weights, schedule)
    rates = get_linear_schedule_with_warmup(optimizer, int(schedule.warm_up * steps), steps)
    parts: dict[str, Any] = {"weights": weights, "rates": rates, "optimizer": optimizer}
    if schedule.averaging:
        decay = math.exp(-1 / (schedule.averaging * size))
        parts["average"] = AveragedModel(weights, multi_avg_fn=get_ema_multi_avg_fn(decay))
    for name, saved in state.pop("parts", {}).items():
        parts[name].load_state_dict(saved)
    objective: nn.Module = _Objective(weights, loss)
    if stage.accelerator.use_distributed:
        objective = DistributedDataParallel(objective, find_unused_parameters=True)

    def announced(scores: Scores) -> Scores:
        if main:
            tqdm.write(f"{stage.name}: " + ", ".join(f"{k} {v:.4g}" for k, v in scores.items()))
        return scores

    def judge(**facts: float) -> None:
        """Score the averaged weights on dev, and remember them if they are the best so far."""
        current = _copy(weights)
        if "average" in parts:
            weights.load_state_dict(parts["average"].module.state_dict())
        with torch.no_grad():
            module.eval()
            scores = announced({"epoch": state["epoch"], **facts, **score()})
        if all(scores["score"] >= past["score"] for past in state["history"]):
            state["best"] = _copy(weights)
        state["history"].append(scores)
        weights.load_state_dict(current)

    def save() -> float:
        """Returns when the next save is due."""
        began = time.monotonic()
        if main:
            kept = {name: part.state_dict() for name, part in parts.items() if unfinished()}
            _write_state(stage, state | {"parts": kept})
        now = time.monotonic()
        return now + max(SAVE_SECONDS, WORK_A_SAVE * (now - began))

    if may_keep_start and not state["history"]:
        judge()
    stage.accelerator.wait_for_everyone()
    due, quiet = time.monotonic() + SAVE_SECONDS, not (main and epoch)
    bar = tqdm(desc=stage.name, total=steps, initial=rates.last_epoch, disable=quiet)
    while epoch:
        module.train()
        for batch in epoch[state["step"] :]:
            # Seeding each step makes a resumed run the same as an unbroken one.
            torch.manual_seed(hash((stage.seed, rates.last_epoch, stage.accelerator.process_index)))
            state["loss"] += _backward(batch, objective, stage) / len(epoch)
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            rates.step()
            if "average" in parts:
                parts["average"].update_parameters(weights)
            state["step"] += 1
            bar.update()
            if time.monotonic() > due:
                due = save()
        mean_loss = state["loss"]
        state |= {"epoch": state["epoch"] + 1, "step": 0, "loss": 0.0}
        judge(loss=mean_loss)
        due = save()
        epoch = draw() if unfinished() else []
    bar.close()
    weights.load_state_dict(state["best"])
    module.eval()
    if not start:
        return list(state["history"])
    with torch.no_grad():
        for weight, first in zip(weights, start.values(), strict=True):
            weight.lerp_(first, schedule.pull_back)
        return [*state["history"], announced(score())]
