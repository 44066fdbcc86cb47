"""What a converter makes: gathered whole, and written only if all of it is usable."""

import hashlib
import io
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from itmsc.errors import InputError
from itmsc.files import replacing
from itmsc.inputs.pictures import model_pixels
from itmsc.results import Span


def bucket(key: str, buckets: int) -> int:
    """A number below `buckets` that depends on the key alone, so no row moves another's split."""
    return int(hashlib.sha1(key.encode()).hexdigest(), 16) % buckets


def split_of(key: str, buckets: int) -> str:
    return {0: "dev", 1: "test"}.get(bucket(key, buckets), "train")


def first_mention(pattern: str, text: str) -> Span | None:
    """Where `pattern` first matches whole words, in any letter case."""
    found = re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE)
    return found.span() if found and found[0] else None


def target_row(text: str, span: Span, **fields: Any) -> dict[str, Any]:
    start, end = span
    if not 0 <= start < end <= len(text):
        raise ValueError(f"the span {start} to {end} is not inside the text")
    return {"text": text, "target": text[start:end], "span": [start, end], **fields}


def box_fractions(corners: Sequence[float], width: float, height: float) -> list[float]:
    sides = (width, height) * 2
    return [round(min(corner / side, 1), 3) for corner, side in zip(corners, sides, strict=True)]


class Conversion:
    """The rows of each file, by its name inside the data folder, and the errors of skipped rows.

    A row is an object in `.jsonl`, a block of lines in `.txt`, and a name with its value in
    `.json` and `.zip`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, list[Any]] = defaultdict(list)
        self.skipped: Counter[str] = Counter()

    def add_picture(self, image_source: str, name: str, original: Path) -> bool:
        """Whether the picture was usable. One that is not is counted as skipped."""
        try:
            pixels = model_pixels(original)
        except InputError:
            self.skipped["the picture is missing or broken"] += 1
            return False
        webp = io.BytesIO()
        Image.fromarray(pixels).save(webp, "WEBP", quality=75)
        self.files[image_source].append((name, webp.getvalue()))
        return True

    def write(self, originals: Sequence[Path]) -> None:
        if not self.files:
            errors = "".join(f" Skipped {n:,}: {why}." for why, n in self.skipped.items())
            raise InputError(f"There is no usable row in {', '.join(map(str, originals))}.{errors}")
        for path in (self.folder / name for name in self.files):
            if path.exists() and any(map(path.samefile, originals)):
                raise InputError(f"“{path}” is an original and would be overwritten. Move it.")
        for name, rows in self.files.items():
            with replacing(self.folder / name) as draft:
                _write(draft, rows)


def _write(path: Path, rows: list[Any]) -> None:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in sorted(dict(rows).items()):
                archive.writestr(zipfile.ZipInfo(name), content)  # undated, so reruns are identical
        return
    if path.suffix == ".jsonl":
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    elif path.suffix == ".json":
        text = json.dumps(dict(rows), ensure_ascii=False, indent=0)
    else:
        text = "".join(block + "\n\n" for block in rows)
    path.write_bytes(text.encode())
