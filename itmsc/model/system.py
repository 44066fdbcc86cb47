"""Everything that a checkpoint holds, and how a batch becomes the network's inputs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, normalize

from itmsc.config import ModelConfig
from itmsc.model.attention import Tokens
from itmsc.model.batch import Batch, TokenBatch
from itmsc.model.captioner import Captioner
from itmsc.model.gate import Gate
from itmsc.model.locator import Locator, focus, with_written_name
from itmsc.model.network import Inputs, Network, Outputs
from itmsc.model.presence import PresenceHead, gate_strength
from itmsc.model.tagger import Tagger


@dataclass(frozen=True)
class Encoded:
    """The network's inputs, and what was measured on the way. NaN stands for "does not apply"."""

    inputs: Inputs
    similarity: Tensor  # (B,)
    cosines: Tensor  # (B, 2): tweet-picture, tweet-caption
    presence: Tensor  # (B,): the logit of the target being in the picture


class System(nn.Module):
    """`text_encoder` is a `TextEncoder`, or the runtime's compiled form of one."""

    temperature: Tensor

    def __init__(
        self, config: ModelConfig, text_encoder: nn.Module, text_width: int, picture_width: int
    ) -> None:
        super().__init__()
        self.config, self.text_width, self.picture_width = config, text_width, picture_width
        self.text_encoder = text_encoder
        self.network = Network(config, text_width, picture_width or None)
        self.locator = Locator(picture_width) if config.locator else None
        self.presence_head = PresenceHead(text_width) if config.presence_head else None
        self.gate = Gate(picture_width) if config.gate == "calibrated" else None
        self.tagger = Tagger(text_width) if config.tagger else None
        self.captioner: Captioner | None = None  # its size comes from its data
        self.register_buffer("temperature", torch.ones(()))

    @property
    def device(self) -> torch.device:
        return self.temperature.device

    def forward(self, batch: Batch) -> Outputs:
        return self.network(self.encode(batch).inputs)

    def encode(self, batch: Batch, frozen_text: bool = False) -> Encoded:
        with torch.set_grad_enabled(torch.is_grad_enabled() and not frozen_text):
            sentence, target, context = self._encode_text(batch)
        similarity, cosines = self._similarity(batch, sentence)
        presence = torch.full_like(similarity, torch.nan)
        if batch.pictures is None or batch.visible is None:
            return Encoded(Inputs(sentence, target, context), similarity, cosines, presence)

        gate, prior, sharpness = similarity.nan_to_num(1), None, None
        if self.locator and batch.target_phrase is not None:
            prior, logits = self.locator(batch.pictures, batch.target_phrase[:, None])
            presence = logits[:, 0]
            if self.presence_head:
                presence = self.presence_head(target.mean(), presence, gate)
            if batch.written is not None:
                prior, presence = with_written_name(prior, presence, batch.written)
            shown = presence.detach().sigmoid()  # only presence labels teach it, so it stays honest
            sharpness = focus(shown)
            if self.presence_head:
                gate = gate_strength(gate, shown)
        grid = Tokens(batch.pictures[:, 1:], batch.visible)
        inputs = Inputs(sentence, target, context, grid, gate, prior, sharpness)
        return Encoded(inputs, similarity, cosines, presence.where(batch.has_picture, torch.nan))

    def encode_words(self, tokens: TokenBatch, sizes: Tensor) -> Tokens:
        """The tagger's input: each word's first and last token. `sizes` (B, W) counts tokens."""
        states = self.text_encoder(*tokens)[1].float()
        last, rows = sizes.cumsum(1), torch.arange(len(sizes), device=self.device)[:, None]
        first = last - (sizes - 1).clamp(min=0)
        return Tokens(torch.cat([states[rows, first], states[rows, last]], -1), sizes > 0)

    def _pass(self, tokens: TokenBatch) -> Tokens:
        return Tokens(self.text_encoder(*tokens)[0].float(), tokens.mask.bool())

    def _encode_text(self, batch: Batch) -> tuple[Tokens, Tokens, Tokens]:
        """H_S, H_T and H_SD. A pass that no module would look at is not run."""
        config = self.config
        if batch.sentence is None or batch.target is None:  # one marked pass gives all three
            context, positions = self._pass(batch.context), batch.target_positions
            rows = torch.arange(len(positions), device=self.device)[:, None]
            return context, Tokens(context.states[rows, positions], positions >= 0), context
        if config.fuses == "sentence":  # one pass over tweet, target and any caption
            context = self._pass(batch.context)
            return context, context, context
        sentence, target = self._pass(batch.sentence), self._pass(batch.target)
        attends = config.target_attention or config.image_attention
        return sentence, target, self._pass(batch.context) if attends else sentence

    def _similarity(self, batch: Batch, sentence: Tokens) -> tuple[Tensor, Tensor]:
        """The similarity (B,), and the tweet's cosines to the picture and the caption (B, 2)."""
        unknown = torch.full((len(sentence.mask),), torch.nan, device=self.device)
        if self.gate and batch.tweet_phrase is not None:
            tweet, present = batch.tweet_phrase, [batch.has_picture, batch.has_caption]
            blank, parts = torch.zeros_like(tweet), torch.stack(present, 1)
            picture = blank if batch.pictures is None else normalize(batch.pictures[:, 0], dim=-1)
            caption = blank if batch.caption_phrase is None else batch.caption_phrase
            measures = self.gate.measures(tweet, picture, caption)
            similarity = self.gate(measures, parts).where(parts.any(1), unknown)
            return similarity, measures[..., 0].where(parts, torch.nan)
        if self.config.gate == "cosine" and batch.caption:
            cosine = cosine_similarity(sentence.mean(), self._pass(batch.caption).mean(), dim=-1)
            similarity = cosine.float().where(batch.has_caption, unknown)  # Eq. 10
            return similarity, torch.stack([unknown, similarity], 1)
        return unknown, torch.stack([unknown, unknown], 1)
