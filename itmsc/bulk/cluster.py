"""Spread a bulk job over Ray Data workers, each with its own `Analyzer`."""

import json
import os
import pickle
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from itmsc.bulk.job import CHUNK, Job, Row
from itmsc.data.images import ImageSource
from itmsc.data.tables import Record
from itmsc.errors import InputError

_WINDOW = 20_000  # records in memory at once


class _Worker:
    def __init__(self, model: str | None, images: Path, brands: Mapping[str, list[str]]) -> None:
        from itmsc.inference.analyzer import PostAnalyzer

        self._analyzer = PostAnalyzer.load(model)
        self._job = Job(ImageSource(images, confined=False), brands)

    def __call__(self, item: dict[str, Any]) -> dict[str, Any]:
        records = pickle.loads(item["records"])  # written by `run_on_ray` below
        findings = [found for _, found in self._job.run(self._analyzer, records)]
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


def run_on_ray(
    records: Iterable[Record], job: Job, model: str | None, workers: int
) -> Iterator[list[Row]]:
    """Each record's findings, in order."""
    ray = _start_ray()
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    resources = ray.cluster_resources()
    assert job.image_source
    shared_model = str(Path(model).resolve()) if model and Path(model).is_dir() else model

    remaining = iter(records)
    try:
        while window := list(islice(remaining, _WINDOW)):
            chunks = [window[start : start + CHUNK] for start in range(0, len(window), CHUNK)]
            items = [{"records": pickle.dumps(chunk)} for chunk in chunks]
            dataset = ray.data.from_items(items, override_num_blocks=len(items)).map(
                _Worker,
                fn_constructor_args=(shared_model, job.image_source.path.resolve(), job.brands),
                compute=ray.data.ActorPoolStrategy(size=workers),
                num_cpus=resources["CPU"] // workers or resources["CPU"] / workers,
                num_gpus=int(resources.get("GPU", 0) >= workers),
            )
            for batch in dataset.iter_batches(batch_size=1, prefetch_batches=0):
                yield from json.loads(batch["findings"][0])
    finally:
        ray.shutdown()
