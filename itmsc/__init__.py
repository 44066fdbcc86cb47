"""ITMSC: the sentiment toward a target in a tweet and its picture, and the attention behind it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from itmsc.errors import InputError, ITMSCError, ModelError

if TYPE_CHECKING:
    from itmsc.api import Analyzer
    from itmsc.figures.case_study import save_figure
    from itmsc.results import Result, TargetResult

__all__ = [
    "Analyzer",
    "ITMSCError",
    "InputError",
    "ModelError",
    "Result",
    "TargetResult",
    "save_figure",
]

# Imported on first use, so that `itmsc --help` loads neither torch nor matplotlib.
_HOMES = {
    "Analyzer": "api",
    "Result": "results",
    "TargetResult": "results",
    "save_figure": "figures.case_study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'itmsc' has no attribute '{name}'")
    return getattr(import_module(f"itmsc.{_HOMES[name]}"), name)
