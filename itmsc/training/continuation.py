"""Which of a recipe's `model` settings a fine-tuned checkpoint can take."""

from typing import Any

from itmsc.config import ModelConfig
from itmsc.errors import InputError

# The rest fix which weights there are, or what they mean.
ADJUSTABLE = (
    "dropout",
    "tweet_tokens",
    "whole_words",
    "reads_caption",
    "reads_writing",
    "presence_head",
)


def _differs(wanted: Any, kept: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(kept, dict):
        return any(kept.get(key) != value for key, value in wanted.items())
    return bool((wanted or None) != (kept or None))


def continued_model(
    start: ModelConfig, wanted: dict[str, Any], explicit: set[str]
) -> tuple[dict[str, Any], list[str]]:
    """The checkpoint's settings with the wanted changes, and the keys that it cannot take.

    Such a key is an error if it is `explicit`. A config may simply describe a model for new runs.
    """
    kept = start.model_dump()
    adjusted = {key: value for key, value in wanted.items() if key in ADJUSTABLE or key not in kept}
    if start.presence_head:  # once trained, the gate depends on it
        adjusted.pop("presence_head", None)
    refused = [key for key in wanted if key not in adjusted and _differs(wanted[key], kept[key])]
    if named := [key for key in refused if key in explicit]:
        raise InputError(
            f"model.{named[0]} cannot change with --from, because the weights depend on it. "
            f"These can: {', '.join(ADJUSTABLE)}."
        )
    return kept | adjusted, refused
