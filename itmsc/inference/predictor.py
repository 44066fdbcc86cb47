"""Run queries through a frozen model, in batches of similar length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from itmsc.inference.queries import Query, batches_by_length, collate
from itmsc.model.system import System


@dataclass(frozen=True)
class Prediction:
    """One query's row of `Outputs` and `Encoded`, on the CPU and without padding."""

    probabilities: Tensor  # (3,), calibrated
    similarity: float  # NaN where it does not apply, like the next three
    cosines: list[float]
    presence: float
    gate: float
    target_words: Tensor | None  # (heads, L)
    cell_words: Tensor | None  # (heads, 49, L)
    target_cells: Tensor | None  # (heads, 49)


def _predict_batch(system: System, queries: list[Query]) -> Iterator[Prediction]:
    encoded = system.encode(collate(queries, system.device))
    out = system.network(encoded.inputs)
    probabilities = (out.logits / system.temperature).cpu().double().softmax(1)

    def attention(values: Tensor | None, row: int, length: int | None) -> Tensor | None:
        return None if values is None else values[row, ..., :length].cpu()

    for row, query in enumerate(queries):
        length, seen = len(query.tokens.context.ids), query.picture is not None
        gate = encoded.inputs.gate if seen else None
        yield Prediction(
            probabilities[row],
            float(encoded.similarity[row]),
            encoded.cosines[row].tolist(),
            float(encoded.presence[row].sigmoid()),
            torch.nan if gate is None else float(gate[row]),
            attention(out.target_words, row, length),
            attention(out.cell_words if seen else None, row, length),
            attention(out.target_cells if seen else None, row, None),
        )


def predict(system: System, queries: Sequence[Query]) -> list[Prediction]:
    found: dict[int, Prediction] = {}
    for rows in batches_by_length([len(query.tokens.context.ids) for query in queries]):
        found.update(zip(rows, _predict_batch(system, [queries[r] for r in rows]), strict=True))
    return [found[row] for row in range(len(queries))]
