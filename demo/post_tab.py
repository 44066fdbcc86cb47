"""The first tab: a tweet, its pictures and targets, and the case-study view."""

from contextlib import suppress

from itmsc import NOT_ENGLISH, PLACEHOLDER, ITMSCError, figures, limits

from .answers import EXPLAINED_TARGETS, HOTTEST_CELLS, Answers
from .engine import Engine
from .examples import EXAMPLES
from .pictures import thumbnail
from .posts import PostInput, for_form
from .questions import MODEL_QUEUE, answer
from .targets import given
from .widgets import widget

_SCRIPTS = ("state", "details", "pictures", "targets", "heatmap", "words", "cards", "view", "form")


class PostTab:
    def __init__(self, engine: Engine) -> None:
        self._answers = answers = Answers(engine)
        examples = [
            {
                "title": example.title,
                "picture": thumbnail(example.picture.name),
                "post": for_form(example.text, example.targets, [example.picture.name]),
            }
            for example in EXAMPLES
        ]
        widget(
            *(f"post-{script}" for script in _SCRIPTS),
            name="post",
            examples=examples,
            megabytes=min(engine.hosting.max_upload_mb, limits.PICTURE_BYTES // 2**20),
            mostPictures=limits.PICTURES,
            mostTargets=limits.TARGETS,
            placeholder=PLACEHOLDER,
            notEnglish=NOT_ENGLISH,
            colours=figures.colour_table().tolist(),
            lowestTop=figures.LOWEST_TOP,
            effectColours=figures.EFFECT_COLOURS,
            lowestEffectTop=figures.LOWEST_EFFECT_TOP,
            signs=figures.SENTIMENT_SIGNS,
            style=figures.HeatmapStyle().model_dump(),
            hottest=HOTTEST_CELLS,
            explained=EXPLAINED_TARGETS,
            readsWriting=engine.analyzer.config.reads_writing,
            canCompare=bool(engine.hosting.compare),
        )
        for handler in (answers.analysis, answers.explanation, answers.hidden):
            answer(handler.__name__, handler, queue=MODEL_QUEUE)
        answer("targets", answers.targets, at_once=4)
        answer("thumbnail", thumbnail, at_once=2)
        answer("load_rival", answers.load_rival)
        answer("export", answers.export)

    def prepare_examples(self) -> None:
        """Analyse them ahead of the first click, which reports any failure."""
        for example in EXAMPLES:
            spans = tuple(
                chip.span or chip.text for chip in given(example.text, example.targets).chips
            )
            post = PostInput(text=example.text, pictures=(example.picture.name,), targets=spans)
            with suppress(ITMSCError):
                self._answers.analysis(post)
