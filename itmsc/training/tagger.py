"""Train the target tagger on the finished text encoder, whose states it reads."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from itmsc.data.entities import read_entities
from itmsc.data.examples import Example, read_examples
from itmsc.data.shipped_posts import word_lists, written_posts
from itmsc.inference.queries import collate_words
from itmsc.inputs.mentions import PLACEHOLDER, Tweet
from itmsc.inputs.tokenization import PostTokenizer, WordTokens, leading
from itmsc.model.attention import Tokens
from itmsc.model.system import System
from itmsc.model.tagger import KINDS, LONGEST
from itmsc.results import Span
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus
from itmsc.training.loop import Scores, fit, length_batches

_LEAD_IN = re.compile(r"[#@] ?|(?:an?|the|his|her|their|its|some|two|three) ", re.IGNORECASE)
_HASHTAGS = (
    "Boycott% Thanks% ThankYou% Love% ILove% Delete% Cancel% Save% Fix% Free% Team% Go% StandWith% "
    "NeverAgain% ShameOn% RIP% Visit% Stop% %Fail %Down %Sucks %Out %Outage %Scam %Fans %Forever "
    "%Strike %Rocks %Problems %IsOverParty %Deals %Life"
)  # % stands for a name
_HASHTAG_SHARE = 0.25  # of the `names` posts, which get a name inside a hashtag
_TAUGHT_POSTS = (300, 2000)  # the fewest and most that a fine-tuned tagger relearns from

Spans = dict[str, list[Span]]


class TaggedPost(NamedTuple):
    words: list[WordTokens]
    truth: Tensor  # (W, LONGEST, kinds); NaN for a kind that its source does not mark


def _by_text(rows: list[Example]) -> Spans:
    """Each post's targets together, with the benchmark's `$T$` filled in."""
    spans: Spans = defaultdict(list)
    for row in rows:
        filled = row.edited(row.mention.span, row.target) if isinstance(row.target, str) else row
        assert not isinstance(filled.target, str)
        spans[filled.text] += [] if row.entity in ("thing", "group") else [filled.target]
    return spans


def _with_hashtags(spans: Spans, rng: random.Random) -> Iterator[tuple[str, list[Span]]]:
    names = word_lists("names")
    for text, marked in spans.items():
        if rng.random() < _HASHTAG_SHARE:
            name = re.sub(
                r"\W", "", rng.choice(names[rng.choice(["brand", "brand", "person", "place"])])
            )
            before, after = rng.choice(_HASHTAGS.split()).split("%")
            lead = (f"{text} #" if marked else "#") + before
            text, marked = (
                lead + name + after + ("" if marked else f" {text}"),
                [*marked, (len(lead), len(lead + name))],
            )
        yield text, marked


class TaggerTraining:
    """With no tagged data, the tagger relearns the answers that it gave before fine-tuning.

    So this is made before the encoder changes, and `train` is called after.
    """

    def __init__(
        self, context: TrainingContext, system: System, tokenizer: PostTokenizer, corpus: Corpus
    ) -> None:
        self._context, self._system, self._tokenizer = context, system, tokenizer
        rows = [row for split in corpus.sentiment for row in split.train]
        self._train, self._dev = self._labelled(rows) if context.recipe.tags else self._taught(rows)

    def _words(self, text: str) -> list[WordTokens]:
        words = self._tokenizer.tagger_words(Tweet(text).cleaned)
        return leading(words, self._tokenizer.config.tweet_tokens)

    def _tagged(self, spans: Spans, kind: str, most: int | None = None) -> list[TaggedPost]:
        posts = []
        for text in random.Random(0).sample(sorted(spans), min(most or len(spans), len(spans))):
            words = self._words(text)
            truth = torch.full((len(words), LONGEST, len(KINDS)), torch.nan)
            truth[..., KINDS.index(kind)] = 0
            for start, end in spans[text]:
                lead_in = _LEAD_IN.match(text, start, end)
                start = lead_in.end() if lead_in else start
                inside = [i for i, w in enumerate(words) if w.span and start <= w.span[0] < end]
                if 0 < len(inside) <= LONGEST:
                    truth[inside[0], len(inside) - 1, KINDS.index(kind)] = 1
            posts += [TaggedPost(words, truth)] if words else []
        return posts

    def _labelled(self, rows: list[Example]) -> tuple[list[TaggedPost], list[TaggedPost]]:
        context, sources = self._context, self._context.recipe.tags
        assert sources

        def entities(path: str) -> Spans:
            return {tweet.text: list(tweet.entities) for tweet in read_entities(context.path(path))}

        def targets(path: str) -> Spans:
            return _by_text(read_examples(context.path(path))[0])

        benchmark = _by_text([row for row in rows if PLACEHOLDER in row.text])
        train = self._tagged(benchmark | entities(sources.entities), "name", sources.entity_posts)
        for path in sources.names:
            spans = dict(_with_hashtags(targets(path), random.Random(0)))
            train += self._tagged(spans, "name", sources.posts)
        for path in sources.nouns:
            train += self._tagged(targets(path), "noun", sources.posts)
        return train, self._tagged(entities(sources.entities_dev), "name")

    def _taught(self, rows: list[Example]) -> tuple[list[TaggedPost], list[TaggedPost]]:
        count = min(max(len(rows), _TAUGHT_POSTS[0]), _TAUGHT_POSTS[1])
        rng = random.Random(0)
        drawn = rng.sample(rows, min(len(rows), count // 2))
        drawn += rng.sample(written_posts("written-train"), count - len(drawn))
        texts = dict.fromkeys(row.mention.post.text for row in drawn)
        posts = [words for text in texts if (words := self._words(text))]
        with torch.no_grad():
            answers = [self._run([states])[0].sigmoid().cpu() for states in self._encode(posts)]
        taught = [*map(TaggedPost, posts, answers)]
        rng.shuffle(taught)
        return taught[len(taught) // 10 :], taught[: len(taught) // 10]

    def _encode(self, posts: list[list[WordTokens]]) -> list[Tensor]:
        """Each post's word states (W, 2 × width)."""

        def encode(rows: list[int]) -> list[Tensor]:
            inputs = collate_words(self._tokenizer, [posts[r] for r in rows], self._context.device)
            with torch.no_grad(), self._context.autocast():
                encoded = self._system.encode_words(*inputs).states.half().cpu()
            return [s[: len(posts[r])].clone() for r, s in zip(rows, encoded, strict=True)]

        order = sorted(range(len(posts)), key=lambda row: sum(len(w.ids) for w in posts[row]))
        states = dict(zip(order, self._context.each("word states", order, encode), strict=True))
        return [states[row] for row in range(len(posts))]

    def _run(self, states: list[Tensor]) -> Tensor:
        assert self._system.tagger
        padded = pad_sequence(states, batch_first=True).to(self._context.device).float()
        mask = torch.arange(padded.shape[1]) < torch.tensor([len(s) for s in states])[:, None]
        return self._system.tagger(Tokens(padded, mask.to(padded.device)))

    def _logits_and_truth(self, rows: list[tuple[Tensor, TaggedPost]]) -> tuple[Tensor, Tensor]:
        truth = pad_sequence([p.truth for _, p in rows], batch_first=True, padding_value=torch.nan)
        return self._run([states for states, _ in rows]), truth.to(self._context.device)

    def train(self) -> list[Scores]:
        recipe, tagger = self._context.recipe, self._system.tagger
        assert tagger
        train, dev = (
            list(zip(self._encode([post.words for post in posts]), posts, strict=True))
            for posts in (self._train, self._dev)
        )

        def loss(rows: list[tuple[Tensor, TaggedPost]]) -> Tensor:
            logits, truth = self._logits_and_truth(rows)
            losses = binary_cross_entropy_with_logits(logits, truth.nan_to_num(), reduction="none")
            return (losses * ~truth.isnan()).sum((1, 2, 3))

        def score() -> Scores:
            """F1 over spans."""
            logits, truth = self._logits_and_truth(dev)
            said, true = (logits > 0) & ~truth.isnan(), truth > 0.5
            return {
                "score": 200 * float((said & true).sum() / (said.sum() + true.sum()).clamp(min=1))
            }

        def batches(rng: random.Random, _: int) -> list[list[tuple[Tensor, TaggedPost]]]:
            return length_batches(train, lambda row: len(row[0]), recipe.tagger.batch_size, rng)

        encoder_print = float(sum(states.float().sum() for states, _ in dev))
        stage = self._context.stage("tagger", recipe.tags, recipe.tagger, len(train), encoder_print)
        return fit(
            stage, tagger, recipe.tagger, batches, loss, score, may_keep_start=not recipe.tags
        )
