"""ITMSC: the sentiment toward a target in a tweet and its picture, and the attention behind it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itmsc import runtime as runtime  # turns ONNX Runtime's telemetry off before it can load
from itmsc.errors import InputError, ITMSCError, ModelError, PictureError

if TYPE_CHECKING:
    from itmsc.api import Analyzer
    from itmsc.figures.case_study import draw_figure, save_figure
    from itmsc.inference.effects import Effect, same_target, with_cells_hidden, without_picture
    from itmsc.inference.posts import Post
    from itmsc.inputs.links import refuse_bare_links
    from itmsc.inputs.mentions import PLACEHOLDER, Target, Tweet
    from itmsc.inputs.pictures import Picture, display_picture
    from itmsc.results import NOT_ENGLISH, Cell, ModelInfo, Result, Span, TargetResult, Word
    from itmsc.runtime.devices import release_memory

__all__ = [
    "NOT_ENGLISH",
    "PLACEHOLDER",
    "Analyzer",
    "Cell",
    "Effect",
    "ITMSCError",
    "InputError",
    "ModelError",
    "ModelInfo",
    "Picture",
    "PictureError",
    "Post",
    "Result",
    "Span",
    "Target",
    "TargetResult",
    "Tweet",
    "Word",
    "display_picture",
    "draw_figure",
    "refuse_bare_links",
    "release_memory",
    "same_target",
    "save_figure",
    "with_cells_hidden",
    "without_picture",
]

# Imported on first use, so that `itmsc --help` loads neither torch nor matplotlib.
_MODULES = {
    "api": ["Analyzer"],
    "figures.case_study": ["draw_figure", "save_figure"],
    "inference.effects": ["Effect", "same_target", "with_cells_hidden", "without_picture"],
    "inference.posts": ["Post"],
    "inputs.links": ["refuse_bare_links"],
    "inputs.mentions": ["PLACEHOLDER", "Target", "Tweet"],
    "inputs.pictures": ["Picture", "display_picture"],
    "results": ["NOT_ENGLISH", "Cell", "ModelInfo", "Result", "Span", "TargetResult", "Word"],
    "runtime.devices": ["release_memory"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"itmsc.{module}"), name)
    raise AttributeError(f"module 'itmsc' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
