"""The stock way to run this method, in eager float32.

Time does not depend on weights, so the models are built from their configs.
"""

from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

CAPTION_TOKENS = 12
BERT_PASSES = (30, 5, 13, 42)  # tokens in Eq. 1 to 4


def _pixels(image: Image.Image, side: int) -> torch.Tensor:
    resized = np.array(image.resize((side, side), Image.Resampling.BICUBIC))
    return torch.from_numpy(resized).permute(2, 0, 1)[None].contiguous() / 127.5 - 1


class Yardstick:
    """ResNet-152, a greedy BLIP-base caption at 384 px, and four passes of BERT-base."""

    def __init__(self) -> None:
        transformers.logging.set_verbosity_error()
        blip = transformers.BlipConfig(text_config={"num_attention_heads": 12})
        blip.vision_config.initializer_range = 0.02  # its default breeds slow denormal numbers
        self._resnet = transformers.ResNetModel(
            transformers.ResNetConfig(depths=[3, 8, 36, 3])
        ).eval()
        self._blip = transformers.BlipForConditionalGeneration(blip).eval()
        self._bert = transformers.BertModel(transformers.BertConfig()).eval()

    @torch.inference_mode()
    def __call__(self, photo: Path, captioned: bool = True) -> None:
        image = Image.open(photo).convert("RGB")
        self._resnet(_pixels(image, 224))
        if captioned:
            length = {"min_new_tokens": CAPTION_TOKENS, "max_new_tokens": CAPTION_TOKENS}
            self._blip.generate(_pixels(image, 384), do_sample=False, **length)
        for tokens in BERT_PASSES:
            self._bert(torch.randint(1000, 20_000, (1, tokens)))
