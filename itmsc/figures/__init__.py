"""Figures drawn from plain results, never from a model. Matplotlib loads on first use."""

from itmsc.figures.case_study import draw_figure, render_figure, save_figure
from itmsc.figures.comparison import (
    Answer,
    GoldPost,
    SystemAnswers,
    render_comparison,
    save_comparison,
)
from itmsc.figures.heatmap import (
    LOWEST_TOP,
    SENTIMENT_COLOURS,
    SENTIMENT_SIGNS,
    HeatmapStyle,
    colour_table,
)
from itmsc.figures.runs import EFFECT_COLOURS, LOWEST_EFFECT_TOP
from itmsc.figures.saving import check_destination

__all__ = [
    "EFFECT_COLOURS",
    "LOWEST_EFFECT_TOP",
    "LOWEST_TOP",
    "SENTIMENT_COLOURS",
    "SENTIMENT_SIGNS",
    "Answer",
    "GoldPost",
    "HeatmapStyle",
    "SystemAnswers",
    "check_destination",
    "colour_table",
    "draw_figure",
    "render_comparison",
    "render_figure",
    "save_comparison",
    "save_figure",
]
