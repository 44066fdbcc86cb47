"""On two fast cores, give each core a job of its own, and do not share every operator.

With an int8 dot product, moving activations between cores can cost as much as multiplying them.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from itmsc.runtime.devices import has_int8_dot_product

Value = TypeVar("Value")

_second_lane = ThreadPoolExecutor(1, "second-lane")


def lanes() -> int:
    """How many jobs run at once. They share PyTorch's number of threads."""
    return 2 if torch.get_num_threads() == 2 and has_int8_dot_product() else 1


def side_by_side(jobs: Sequence[Callable[[], Value]]) -> list[Value]:
    """Each job's value. The caller takes any job that the other lane has not, so calls may nest."""
    if lanes() == 1 or len(jobs) < 2:
        return [job() for job in jobs]
    offered = [_second_lane.submit(job) for job in reversed(jobs[1:])][::-1]
    try:
        values = [jobs[0]()]
        for job, offer in zip(jobs[1:], offered, strict=True):
            values.append(job() if offer.cancel() else offer.result())
    finally:
        for offer in offered:
            offer.cancel()
    return values
