"""Soften rows' labels with a teacher's probabilities (Hinton, Vinyals and Dean 2015)."""

import torch
from torch import Tensor

from itmsc.checkpoint.storage import build_tokenizer, read_checkpoint
from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.inference.predictor import predict
from itmsc.inference.queries import Query
from itmsc.results import Span
from itmsc.runtime.backends import Runtime
from itmsc.training.context import TrainingContext


def _key(row: Example) -> tuple[str, Span]:
    return row.text, row.mention.span


class Teacher:
    """A checkpoint that is asked about each row's words alone."""

    def __init__(self, context: TrainingContext, name: str) -> None:
        checkpoint = read_checkpoint(name)
        self.shards = checkpoint.manifest.shards
        self._context, self._tokenizer = context, build_tokenizer(checkpoint.manifest.model)
        self._system = checkpoint.load_system(Runtime.choose(str(context.device), fast=True))
        self._answers: dict[tuple[str, Span], Tensor] = {}

    @torch.no_grad()
    def _ask(self, rows: list[Example]) -> list[Tensor]:
        queries = [Query(self._tokenizer.tokenize(row.mention)) for row in rows]
        return [found.probabilities.float() for found in predict(self._system, queries)]

    def soft_labels(self, rows: list[Example], shares: dict[int, float]) -> dict[int, Tensor]:
        """By a row's index: its label, with its share of that given to the teacher.

        A row whose picture changes the label is left out, since the teacher cannot see why.
        """
        taught = {
            index: rows[index]
            for index, share in shares.items()
            if share and rows[index].text_label in (None, rows[index].label)
        }
        new = {_key(row): row for row in taught.values() if _key(row) not in self._answers}
        by_length = sorted(new.values(), key=lambda row: len(row.text))
        answers = self._context.each("teacher's answers", by_length, self._ask)
        self._answers.update(zip(map(_key, by_length), answers, strict=True))
        one_hot = torch.eye(len(LABELS))
        return {
            index: one_hot[row.label].lerp(self._answers[_key(row)], shares[index])
            for index, row in taught.items()
        }
