"""Turn mentions, pictures and captions into the model's batches, to train and to serve."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from itmsc.config import CELLS, ModelConfig
from itmsc.inputs.cleaning import clean_caption, matching_phrase
from itmsc.inputs.mentions import Mention
from itmsc.inputs.tokenization import PostTokenizer, TokenizedPost, TokenSequence, WordTokens
from itmsc.inputs.writing import Writing
from itmsc.model.batch import Batch, TokenBatch
from itmsc.runtime.devices import stacked

_PHRASE_CHARACTERS = 2000
_BATCH_TOKENS = 512
_MOST_PADDING = 32  # tokens in a batch: about what one more pass would cost


class TargetInput(NamedTuple):
    """One target with all that its post shows and says."""

    mention: Mention
    picture: Tensor | None = None  # its features
    caption: str | None = None
    writing: Writing = Writing()
    hidden: tuple[int, ...] = ()  # cells to mask, numbered by row


@dataclass(frozen=True)
class Query:
    """One row of a `Batch`, which gives the shapes."""

    tokens: TokenizedPost
    picture: Tensor | None = None
    tweet_phrase: Tensor | None = None
    target_phrase: Tensor | None = None
    caption_phrase: Tensor | None = None
    written: Tensor | None = None
    hidden: tuple[int, ...] = ()


def needed_phrases(
    config: ModelConfig, mention: Mention, pictured: bool, caption: str | None = None
) -> dict[str, str]:
    """The phrases to embed for one target, by their field in `Query`."""
    texts = {}
    if config.gate == "calibrated" and (pictured or caption):
        texts["tweet_phrase"] = mention.post.text[:_PHRASE_CHARACTERS]
    if config.gate == "calibrated" and caption:
        texts["caption_phrase"] = clean_caption(caption)
    if config.locator and pictured:
        texts["target_phrase"] = mention.cleaned[:_PHRASE_CHARACTERS]
    return {part: matching_phrase(text) for part, text in texts.items()}


def make_queries(
    tokenizer: PostTokenizer,
    inputs: Sequence[TargetInput],
    embed: Callable[[list[str]], list[Tensor]],
) -> list[Query]:
    """Every phrase that the model needs is embedded in one call, and none that it does not."""
    wanted = [
        needed_phrases(tokenizer.config, mention, picture is not None, caption)
        for mention, picture, caption, *_ in inputs
    ]
    phrases = [phrase for parts in wanted for phrase in parts.values()]
    vectors = dict(zip(phrases, embed(phrases) if phrases else [], strict=True))
    queries = []
    for (mention, picture, caption, writing, hidden), parts in zip(inputs, wanted, strict=True):
        written = None if picture is None else writing.locate(mention.cleaned)
        queries.append(
            Query(
                tokenizer.tokenize(mention, caption, writing.text),
                picture,
                written=None if written is None else torch.from_numpy(written),
                hidden=hidden,
                **{part: vectors[phrase] for part, phrase in parts.items()},
            )
        )
    return queries


def batches_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Row numbers, grouped so that little work goes on padding."""
    rows: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = sum(lengths[row] - lengths[shorter] for shorter in rows)
        if rows and ((len(rows) + 1) * lengths[row] > _BATCH_TOKENS or padding > _MOST_PADDING):
            even = len(rows) // 2 * 2 or 1  # so that two cores can take half each
            yield rows[:even]
            rows = rows[even:]
        rows.append(row)
    if rows:
        yield rows


def _pad(rows: Sequence[Sequence[int]], device: torch.device, value: int = 0) -> Tensor:
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=value).to(device)


def _tokens(sequences: Sequence[TokenSequence], device: torch.device) -> TokenBatch:
    return TokenBatch(
        _pad([each.ids for each in sequences], device),
        _pad([[1] * len(each.ids) for each in sequences], device),
        _pad([each.segments for each in sequences], device),
    )


def collate(queries: Sequence[Query], device: torch.device) -> Batch:
    def features(part: str) -> Tensor | None:
        rows = [getattr(query, part) for query in queries]
        blank = next((torch.zeros_like(row) for row in rows if row is not None), None)
        return None if blank is None else stacked([blank if r is None else r for r in rows], device)

    def text_pass(part: str) -> TokenBatch | None:
        rows = [getattr(query.tokens, part) for query in queries]
        stand_in = next(filter(None, rows), None)
        return _tokens([row or stand_in for row in rows], device) if stand_in else None

    has_picture = torch.tensor([query.picture is not None for query in queries], device=device)
    has_caption = [q.caption_phrase is not None or bool(q.tokens.caption) for q in queries]
    visible = has_picture[:, None].repeat(1, CELLS)
    for row, query in enumerate(queries):
        if query.hidden:
            visible[row, list(query.hidden)] = False
    return Batch(
        context=_tokens([query.tokens.context for query in queries], device),
        target_positions=_pad([query.tokens.target_positions for query in queries], device, -1),
        has_picture=has_picture,
        has_caption=torch.tensor(has_caption, device=device),
        sentence=text_pass("sentence"),
        target=text_pass("target"),
        caption=text_pass("caption"),
        pictures=features("picture"),
        visible=visible,
        written=features("written"),
        tweet_phrase=features("tweet_phrase"),
        target_phrase=features("target_phrase"),
        caption_phrase=features("caption_phrase"),
    )


def collate_words(
    tokenizer: PostTokenizer, posts: Sequence[list[WordTokens]], device: torch.device
) -> tuple[TokenBatch, Tensor]:
    """The arguments of `System.encode_words`: unmarked posts, and each word's size in tokens."""
    sizes = _pad([[len(word.ids) for word in words] for words in posts], device)
    return _tokens([tokenizer.sequence(words) for words in posts], device), sizes
