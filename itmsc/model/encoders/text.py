"""The encoder of Eq. 1-4."""

from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from itmsc.model.encoders.examples import TEXTS
from itmsc.model.encoders.loading import load_config, load_pretrained, load_tokenizer


def text_width(folder: Path) -> int:
    return int(load_config(folder).hidden_size)


class TextEncoder(nn.Module):
    """BERT, RoBERTa or a relative."""

    def __init__(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.AutoModel, folder, dtype=dtype)
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        self._folder = folder
        self._has_segments = getattr(self.model.config, "type_vocab_size", 0) > 1

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> tuple[Tensor, Tensor]:
        """(B, L) -> the last layer, and a middle one that knows more grammar: each (B, L, D)."""
        extra = {"token_type_ids": segments} if self._has_segments else {}
        out = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True, **extra)
        return out.last_hidden_state, out.hidden_states[len(out.hidden_states) * 3 // 5]

    def examples(self) -> list[tuple[Tensor, ...]]:
        tokenizer = load_tokenizer(self._folder)

        def batch(firsts: list[str], second: str) -> tuple[Tensor, ...]:
            pairs = tokenizer(
                [[first, second] for first in firsts],
                padding=True,
                truncation=True,
                max_length=64,
                return_token_type_ids=True,
                return_tensors="pt",
            )
            return pairs["input_ids"], pairs["attention_mask"], pairs["token_type_ids"]

        return [batch(TEXTS[:3], TEXTS[2]), batch(["a", "a b"], "c")]
