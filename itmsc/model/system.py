"""Everything that a checkpoint holds, and how a batch of queries becomes the network's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize
from torch.nn.utils.rnn import pad_sequence

from itmsc.backbones import fetch
from itmsc.config import CELLS, ModelConfig
from itmsc.hardware import stacked
from itmsc.model.attention import Tokens
from itmsc.model.captioner import Captioner
from itmsc.model.encoders import TextEncoder, load_tokenizer, picture_width
from itmsc.model.gate import Gate
from itmsc.model.locator import Locator, focus
from itmsc.model.network import Inputs, Network, Outputs
from itmsc.model.tagger import Tagger
from itmsc.text.reading import Passage, Reader, Reading, Word


@dataclass(frozen=True)
class Query:
    """One target of one post. The tensors come from `Features`."""

    reading: Reading
    picture: Tensor | None = None  # (1 + 49, D)
    tweet: Tensor | None = None  # (D,), like the next two
    target: Tensor | None = None
    caption: Tensor | None = None
    hidden: tuple[int, ...] = ()  # cells to mask, numbered by row


@dataclass(frozen=True)
class Prepared:
    """The network's inputs, and what was measured on the way. NaN stands for "does not apply"."""

    inputs: Inputs
    similarity: Tensor  # (B,)
    cosines: Tensor  # (B, 2): tweet-picture, tweet-caption
    presence: Tensor  # (B,)


class System(nn.Module):
    temperature: Tensor

    def __init__(self, config: ModelConfig, text_dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.config = config
        folder = fetch(config.text)
        self.reader = Reader(load_tokenizer(folder), config)
        self.text_encoder = TextEncoder(folder, text_dtype)
        self.picture_width = picture_width(fetch(config.picture)) if config.picture else 0
        self.network = Network(config, self.text_encoder.width, self.picture_width or None)
        self.locator = Locator(self.picture_width) if config.locator else None
        self.gate = Gate(self.picture_width) if config.gate == "calibrated" else None
        self.tagger = Tagger(self.text_encoder.width) if config.tagger else None
        self.captioner: Captioner | None = None  # its size comes from its data
        self.register_buffer("temperature", torch.ones(()))

    @property
    def device(self) -> torch.device:
        return self.temperature.device

    def forward(self, queries: Sequence[Query]) -> Outputs:
        return self.network(self.prepare(queries).inputs)

    def encode(self, passages: Sequence[Passage], middle: bool = False) -> Tokens:
        ids = self._pad([passage.ids for passage in passages], self.reader.padding)
        mask = self._pad([[1] * len(passage.ids) for passage in passages])
        segments = self._pad([passage.segments for passage in passages])
        return Tokens(self.text_encoder(ids, mask, segments, middle), mask.bool())

    def encode_words(self, posts: Sequence[list[Word]]) -> Tokens:
        """The tagger's input: the first and last token of each word, from an unmarked pass."""
        states = self.encode([self.reader.passage(words) for words in posts], middle=True).states
        sizes = self._pad([[len(word.ids) for word in words] for words in posts])
        last, rows = sizes.cumsum(1), torch.arange(len(posts), device=self.device)[:, None]
        first = last - (sizes - 1).clamp(min=0)
        return Tokens(torch.cat([states[rows, first], states[rows, last]], -1), sizes > 0)

    def prepare(self, queries: Sequence[Query]) -> Prepared:
        readings = [query.reading for query in queries]
        sentence, target, context = self._read(readings)
        pictures, seen = self._stack([query.picture for query in queries], 1 + CELLS)
        cosines = torch.full((len(queries), 2), torch.nan, device=self.device)
        similarity = presence = cosines[:, 0]

        if self.gate:
            similarity, cosines = self._calibrated(queries, pictures[:, 0], seen)
        elif self.config.gate == "cosine" and any(reading.caption for reading in readings):
            similarity = self._cosine(readings, sentence)
            cosines = torch.stack([presence, similarity], 1)
        if not seen.any():
            return Prepared(Inputs(sentence, target, context), similarity, cosines, presence)

        visible = seen[:, None].repeat(1, CELLS)
        for row, query in enumerate(queries):
            visible[row, list(query.hidden)] = False
        prior = sharpness = None
        if self.locator:
            phrases, _ = self._stack([query.target for query in queries])
            prior, logits = self.locator(pictures, phrases[:, None])
            presence = logits[:, 0].sigmoid().where(seen, torch.nan)
            sharpness = focus(presence.nan_to_num(0))
        grid = Tokens(pictures[:, 1:], visible)
        inputs = Inputs(sentence, target, context, grid, similarity.nan_to_num(1), prior, sharpness)
        return Prepared(inputs, similarity, cosines, presence)

    def _read(self, readings: list[Reading]) -> tuple[Tokens, Tokens, Tokens]:
        """H_S, H_T and H_SD. A pass that no module would look at is not run."""
        config = self.config
        if config.passes == "one":
            context = self.encode([reading.context for reading in readings])
            positions = self._pad([reading.target_tokens for reading in readings], -1)
            rows = torch.arange(len(readings), device=self.device)[:, None]
            return context, Tokens(context.states[rows, positions], positions >= 0), context
        if config.fuses == "sentence":  # one pass over tweet, target and any caption
            context = self.encode([reading.context for reading in readings])
            return context, context, context
        sentence = self.encode([reading.sentence or reading.context for reading in readings])
        target = self.encode([reading.target or reading.context for reading in readings])
        if not (config.target_attention or config.image_attention):
            return sentence, target, sentence
        return sentence, target, self.encode([reading.context for reading in readings])

    def _cosine(self, readings: list[Reading], sentence: Tokens) -> Tensor:
        """Eq. 10."""
        blank = self.reader.passage([])
        captions = self.encode([reading.caption or blank for reading in readings])
        described = torch.tensor([bool(reading.caption) for reading in readings])
        cosine = cosine_similarity(sentence.mean(), captions.mean(), dim=-1).float()
        return cosine.where(described.to(self.device), torch.nan)

    def _calibrated(
        self, queries: Sequence[Query], pictures: Tensor, seen: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert self.gate
        tweets, _ = self._stack([query.tweet for query in queries])
        captions, described = self._stack([query.caption for query in queries])
        present = torch.stack([seen, described], 1)
        measures = self.gate.measures(tweets, normalize(pictures, dim=-1), captions)
        similarity, cosines = self.gate(measures, present), measures[..., 0]
        return similarity.where(present.any(1), torch.nan), cosines.where(present, torch.nan)

    def _stack(self, rows: list[Tensor | None], *shape: int) -> tuple[Tensor, Tensor]:
        """Features as one tensor, with zeros for absent rows, and which rows are present."""
        blank = torch.zeros(*shape, self.picture_width, dtype=torch.half)
        present = torch.tensor([row is not None for row in rows], device=self.device)
        return stacked([blank if row is None else row for row in rows], self.device), present

    def _pad(self, rows: list[list[int]], value: int = 0) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=value).to(self.device)
