"""Train the target tagger on the frozen text encoder: names from tagged tweets, nouns from rows."""

import random
import re
from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from itmsc.data.entities import read_entities
from itmsc.data.examples import Example, read_examples
from itmsc.inference.queries import collate_words
from itmsc.inputs.mentions import Tweet
from itmsc.inputs.tokenization import PostTokenizer, WordTokens, leading
from itmsc.model.attention import Tokens
from itmsc.model.system import System
from itmsc.model.tagger import KINDS, LONGEST, Tagger
from itmsc.results import Span
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus
from itmsc.training.loop import Scores, fit, length_batches

_NOUN_TEXTS = 1500  # from each source
_LEAD_IN = re.compile(r"[#@] ?|(?:an?|the|his|her|their|its|some|two|three) ", re.IGNORECASE)

Spans = dict[str, list[Span]]


class Tagged(NamedTuple):
    states: Tensor  # (W, 2 × width)
    truth: Tensor  # (W, LONGEST)
    kind: int  # the only kind that its source marks


def _by_text(rows: list[Example]) -> Spans:
    """Each post's targets together, with the benchmark's `$T$` filled in."""
    spans: Spans = defaultdict(list)
    for row in rows:
        text, span = (
            row.renamed(row.target) if isinstance(row.target, str) else (row.text, row.target)
        )
        spans[text].append(span)
    return spans


def _truth(text: str, words: list[WordTokens], spans: list[Span]) -> Tensor:
    truth = torch.zeros(len(words), LONGEST)
    for start, end in spans:
        lead_in = _LEAD_IN.match(text, start, end)
        start = lead_in.end() if lead_in else start
        inside = [i for i, w in enumerate(words) if w.span and start <= w.span[0] < end]
        if 0 < len(inside) <= LONGEST:
            truth[inside[0], len(inside) - 1] = 1
    return truth


def _encode(
    context: TrainingContext, system: System, tokenizer: PostTokenizer, spans: Spans, kind: str
) -> list[Tagged]:
    def encode(texts: list[str]) -> list[Tagged]:
        cleaned = [Tweet(text).cleaned for text in texts]
        posts = [
            leading(tokenizer.words(post, 0, len(post.text)), system.config.tweet_tokens)
            for post in cleaned
        ]
        with torch.no_grad(), context.autocast():
            encoded = (
                system.encode_words(*collate_words(tokenizer, posts, context.device))
                .states.half()
                .cpu()
            )
        return [
            Tagged(
                states[: len(words)].clone(), _truth(text, words, spans[text]), KINDS.index(kind)
            )
            for text, words, states in zip(texts, posts, encoded, strict=True)
            if words
        ]

    return context.each(f"reading {kind}s", sorted(spans, key=len), encode)


def train_tagger(
    context: TrainingContext, system: System, tokenizer: PostTokenizer, corpus: Corpus
) -> list[Scores]:
    sources, schedule = context.recipe.tags, context.recipe.tagger
    assert sources

    def entities(path: str) -> Spans:
        return {tweet.text: list(tweet.entities) for tweet in read_entities(context.data / path)}

    benchmark = [row for split in corpus.sentiment for row in split.train if "$T$" in row.text]
    train = _encode(
        context, system, tokenizer, _by_text(benchmark) | entities(sources.entities), "name"
    )
    for path in sources.nouns:
        nouns = _by_text(read_examples(context.data / path)[0])
        texts = random.Random(0).sample(sorted(nouns), min(_NOUN_TEXTS, len(nouns)))
        train += _encode(context, system, tokenizer, {text: nouns[text] for text in texts}, "noun")
    dev = _encode(context, system, tokenizer, entities(sources.entities_dev), "name")

    torch.manual_seed(context.recipe.seed)
    tagger = system.tagger = Tagger(system.text_width).to(context.device)

    def run(rows: list[Tagged]) -> tuple[Tensor, Tensor]:
        states, truth, mask = (
            pad_sequence(list(part), batch_first=True).to(context.device).float()
            for part in zip(
                *((r.states, r.truth, torch.ones(len(r.truth))) for r in rows), strict=True
            )
        )
        logits = tagger(Tokens(states, mask.bool()))
        return logits[range(len(rows)), :, :, [row.kind for row in rows]], truth

    def loss(rows: list[Tagged]) -> Tensor:
        return binary_cross_entropy_with_logits(*run(rows), reduction="none").sum((1, 2))

    def score() -> Scores:
        logits, truth = run(dev)
        return {"score": 200 * float(truth[logits > 0].sum() / ((logits > 0).sum() + truth.sum()))}

    def batches(rng: random.Random) -> list[list[Tagged]]:
        return length_batches(train, lambda row: len(row.truth), schedule.batch_size, rng)

    encoder_print = float(sum(row.states.float().sum() for row in dev))
    stage = context.stage("tagger", sources, schedule, len(train), encoder_print)
    return fit(stage, tagger, schedule, batches, loss, score)
