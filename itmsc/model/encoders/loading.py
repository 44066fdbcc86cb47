"""Read pretrained models, configs and tokenizers from a folder."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers

from itmsc.errors import ModelError

_loading = (
    threading.Lock()
)  # Transformers has one hook for its bars, and patches PyTorch as it loads


@contextmanager
def _without_load_report() -> Iterator[None]:
    """Hide this thread's bars and warnings from Transformers, which list the heads left out."""
    thread, handlers = threading.get_ident(), list(logging.getLogger("transformers").handlers)

    def wanted(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno >= logging.ERROR

    def bar(factory: Any, arguments: Any, options: dict[str, Any]) -> Any:
        if threading.get_ident() == thread:
            return factory(*arguments, **options | {"disable": True})
        return previous(factory, arguments, options) if previous else factory(*arguments, **options)

    previous = None
    with _loading:
        previous = transformers.logging.set_tqdm_hook(bar)
        for handler in handlers:
            handler.addFilter(wanted)
        try:
            yield
        finally:
            transformers.logging.set_tqdm_hook(previous)
            for handler in handlers:
                handler.removeFilter(wanted)


def load_pretrained(kind: Any, folder: Path, **options: Any) -> Any:
    try:
        with _without_load_report():
            return kind.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # Each file format fails with a type of its own.
        raise ModelError(
            f"Could not read the model in {folder} ({error}). If it was downloaded, delete that "
            "folder to fetch it again."
        ) from error


def load_config(folder: Path) -> Any:
    return load_pretrained(transformers.AutoConfig, folder)


def load_tokenizer(folder: Path) -> Any:
    tokenizer = load_pretrained(transformers.AutoTokenizer, folder)
    # Without its files, a tokenizer loads all the same, and knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ModelError(f"The model in {folder} lacks its tokenizer's files.")
    return tokenizer


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise ModelError(f"Could not read {path}: {error}") from error
