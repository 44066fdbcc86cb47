"""The encoder of Eq. 1-4."""

from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from itmsc.model.encoders.loading import load_config, load_pretrained


def text_width(folder: Path) -> int:
    return int(load_config(folder).hidden_size)


class TextEncoder(nn.Module):
    """BERT, RoBERTa or a relative."""

    def __init__(self, folder: Path, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.model = load_pretrained(transformers.AutoModel, folder, dtype=dtype)
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        self._has_segments = getattr(self.model.config, "type_vocab_size", 0) > 1

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> tuple[Tensor, Tensor]:
        """(B, L) -> the last layer, and a middle one that knows more grammar: each (B, L, D)."""
        extra = {"token_type_ids": segments} if self._has_segments else {}
        out = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True, **extra)
        return out.last_hidden_state, out.hidden_states[len(out.hidden_states) * 3 // 5]
