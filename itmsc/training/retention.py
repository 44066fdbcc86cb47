"""Keep a fine-tuned model close to its starting weights, on the posts that ship with ITMSC."""

import random

import torch

from itmsc.data.shipped_posts import written_posts
from itmsc.model.system import System
from itmsc.training.context import TrainingContext
from itmsc.training.joint import DevOutputs
from itmsc.training.report import Report, dev_scores
from itmsc.training.sampling import Sampler, TrainingRow


def retained_rows(
    context: TrainingContext, system: System, sampler: Sampler, count: int
) -> list[TrainingRow]:
    """Up to `count` shipped posts, each labelled with the model's own probabilities."""
    if not count:
        return []
    posts = written_posts("written-train") + written_posts("modern-train")
    queries = sampler.queries(random.Random(0).sample(posts, min(count, len(posts))))
    answers = DevOutputs(context, system, queries).logits.softmax(1)
    return [TrainingRow(query, answer) for query, answer in zip(queries, answers, strict=True)]


def general_scores(context: TrainingContext, system: System, sampler: Sampler) -> Report:
    """Scores on shipped posts that are never trained on, which show what fine-tuning cost."""
    rows = written_posts("modern-dev") + written_posts("contrast-dev")
    logits = DevOutputs(context, system, sampler.queries(rows)).logits / float(system.temperature)
    return dev_scores(logits, torch.tensor([row.label for row in rows]))
