"""Training rows a second: `default` as it trains, against `paper` in eager float32.

Both get the same benchmark rows, each with a caption and a picture's cached features.
"""

import random
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy

from benchmarks.material import parser, seconds
from itmsc.checkpoint.hub import fetch
from itmsc.checkpoint.storage import build_system, build_tokenizer
from itmsc.config import CELLS
from itmsc.data.examples import Example
from itmsc.evaluation.sets import Sets
from itmsc.inference.queries import Query, collate
from itmsc.model.encoders.text import TextEncoder
from itmsc.runtime.devices import has_bfloat16
from itmsc.training.loop import length_batches
from itmsc.training.lora import add_lora
from itmsc.training.recipe import make_recipe, merge, read_settings

BATCHES, SIZE = 5, 32


def trainer(preset: str, changes: dict[str, object], low: bool) -> Callable[[list[Example]], None]:
    config = make_recipe(merge(read_settings(preset), changes)).model
    encoder = TextEncoder(fetch(config.text), torch.bfloat16 if low else torch.float32)
    system, tokenizer = build_system(config, encoder).train(), build_tokenizer(config)
    if config.lora_rank:
        add_lora(system)
    optimizer = torch.optim.AdamW([w for w in system.parameters() if w.requires_grad], fused=True)
    picture = torch.randn(1 + CELLS, system.picture_width).half()
    if system.locator:
        system.locator.requires_grad_(False)

    def step(rows: list[Example]) -> None:
        posts = [tokenizer.tokenize(row.mention, row.caption) for row in rows]
        batch = collate([Query(post, picture, *picture[:3]) for post in posts], system.device)
        with torch.autocast("cpu", torch.bfloat16, enabled=low):
            logits = system(batch).logits
        cross_entropy(logits, torch.tensor([row.label for row in rows])).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def main() -> None:
    data: Path = parser(__doc__).parse_args().data
    rows = Sets(data, "train").benchmark("twitter2017")
    batches = length_batches(rows, lambda row: len(row.text), SIZE, random.Random(0))
    # ResNet-50's cached features have the same shape as ResNet-152's.
    paper = trainer("paper", {"model": {"picture": {"name": "microsoft/resnet-50"}}}, low=False)
    default = trainer("default", {}, has_bfloat16(torch.device("cpu")))
    times = [(seconds(default, batch), seconds(paper, batch)) for batch in batches[: 1 + BATCHES]]
    ours, theirs = (BATCHES * SIZE / sum(each) for each in zip(*times[1:], strict=True))
    print(f"rows a second: default {ours:.1f}, paper {theirs:.1f}: {ours / theirs:.1f}×")


if __name__ == "__main__":
    main()
