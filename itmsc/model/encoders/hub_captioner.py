"""Captions from any Hugging Face image-to-text model, such as BLIP or GIT."""

from pathlib import Path

import torch
import transformers
from PIL import Image

from itmsc.inputs.pictures import Pixels
from itmsc.model.encoders.loading import load_pretrained


class HubCaptioner:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._processor = load_pretrained(transformers.AutoProcessor, folder)
        kind = transformers.AutoModelForImageTextToText
        self._model = load_pretrained(kind, folder, dtype=torch.float32).to(device)

    def describe(self, pictures: list[Pixels]) -> list[str]:
        return [self._describe(Image.fromarray(pixels)) for pixels in pictures]

    def _describe(self, image: Image.Image) -> str:
        prompt = {}
        if getattr(self._processor, "chat_template", None):
            ask = [{"type": "image"}, {"type": "text", "text": "Caption this in one short line."}]
            prompt["text"] = self._processor.apply_chat_template(
                [{"role": "user", "content": ask}], add_generation_prompt=True
            )
        inputs = self._processor(images=[image], return_tensors="pt", **prompt)
        ids = self._model.generate(**inputs.to(self._model.device), max_new_tokens=24)[0]
        asked = inputs["input_ids"].shape[1] if prompt else 0
        return str(self._processor.decode(ids[asked:], skip_special_tokens=True)).strip()
