"""Spread a bulk job over Ray Data workers, each with its own `Analyzer`."""

import json
import math
import os
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from itmsc.bulk.job import CHUNK, Job
from itmsc.bulk.rows import Findings
from itmsc.data.records import Record
from itmsc.errors import InputError
from itmsc.inference.analyzer import PostAnalyzer

_WINDOW = 20_000  # records in memory at once


class _Worker:
    def __init__(self, job: Job, model: str | None, device: str | None) -> None:
        self._analyzer = PostAnalyzer.load(model, device=device)
        self._job = job

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        records = pickle.loads(item["records"])  # written by `run_on_ray` below
        findings = [found for _, found in self._job.run(self._analyzer.analyze_batch, records)]
        return {"findings": json.dumps(findings)}


def _start_ray() -> Any:
    """Join the cluster at $RAY_ADDRESS, or start one that talks on loopback alone."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    joining = bool(os.environ.get("RAY_ADDRESS"))
    if not joining:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: bind to loopback
    try:
        import ray
    except ImportError as error:
        raise InputError('--workers needs Ray. Install it with: pip install ".[ray]"') from error
    if joining:
        ray.init(logging_level="ERROR")
        return ray
    # Even with its statistics off, a new Ray head asks the cloud providers' metadata addresses
    # over plain HTTP where it is running. A proxy that refuses every connection keeps that here.
    closed = {"http_proxy": "http://127.0.0.1:0", "no_proxy": "127.0.0.1,localhost"}
    before = {name: os.environ[name] for name in closed if name in os.environ}
    os.environ.update(closed)
    try:
        ray.init("local", include_dashboard=False, logging_level="ERROR")
    finally:
        for name in closed:
            del os.environ[name]
        os.environ.update(before)
    return ray


def share(nodes: Sequence[float], workers: int) -> float:
    """The most of a resource that each worker can have, since none can span two nodes."""
    amounts = [int(amount) for amount in nodes if amount >= 1]
    if not amounts:
        return 0
    for each in range(max(amounts), 0, -1):
        if sum(amount // each for amount in amounts) >= workers:
            return each
    return math.floor(100 / math.ceil(workers / sum(amounts))) / 100


def _resources(
    nodes: list[dict[str, float]], device: str | None, workers: int
) -> tuple[float, float]:
    """Each worker's cores and GPUs. Workers share a GPU only if the user has asked for CUDA."""
    gpus = min(1, share([node.get("GPU", 0) for node in nodes], workers))
    if not gpus or not (device.startswith("cuda") if device else gpus == 1):
        return share([node.get("CPU", 0) for node in nodes], workers), 0
    rooms = [(node.get("CPU", 0), int(node.get("GPU", 0) / gpus)) for node in nodes]
    return min(share([cores], min(room, workers)) for cores, room in rooms if room), gpus


def run_on_ray(
    records: Iterable[Record], job: Job, model: str | None, device: str | None, workers: int
) -> Iterator[Findings]:
    """Each record's findings, in order."""
    ray = _start_ray()
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    cpus, gpus = _resources([n["Resources"] for n in ray.nodes() if n["Alive"]], device, workers)
    if device and device.startswith("cuda"):
        device = "cuda"  # Ray shows each worker only the GPU that it was given
    shared_model = str(Path(model).resolve()) if model and Path(model).is_dir() else model

    remaining = iter(records)
    try:
        while window := list(islice(remaining, _WINDOW)):
            size = min(CHUNK, math.ceil(len(window) / workers))
            chunks = [window[start : start + size] for start in range(0, len(window), size)]
            items = [{"records": pickle.dumps(chunk)} for chunk in chunks]
            dataset = ray.data.from_items(items, override_num_blocks=len(items)).map(
                _Worker,
                fn_constructor_args=(job, shared_model, device),
                compute=ray.data.ActorPoolStrategy(size=workers),
                num_cpus=cpus,
                num_gpus=gpus,
            )
            for batch in dataset.iter_batches(batch_size=1, prefetch_batches=0):
                yield from (Findings(*found) for found in json.loads(batch["findings"][0]))
    finally:
        ray.shutdown()
