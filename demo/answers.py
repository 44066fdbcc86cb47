"""The server's answers about one post. `rival` asks the checkpoint that is compared with."""

import json
import threading
from dataclasses import asdict, replace
from typing import Any, Literal

from cachetools import TTLCache, cached
from pydantic import NonNegativeInt

from itmsc import (
    PLACEHOLDER,
    Analyzer,
    Cell,
    InputError,
    Result,
    TargetResult,
    refuse_bare_links,
    with_cells_hidden,
)
from itmsc.figures import HeatmapStyle, render_figure

from .engine import Engine
from .hosting import UPLOAD_SECONDS
from .pictures import data_url
from .posts import PostInput
from .questions import file_to_save
from .targets import Choices, mentions, plan

EXPLAINED_TARGETS = 6  # the rest are explained on request, since each takes a pass a word
HOTTEST_CELLS = 5

_RESULTS = 64


def _target(result: Result, index: int) -> TargetResult:
    if index >= len(result.targets):
        raise InputError("The post has no such target.")
    return result.targets[index]


class Answers:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        recent: TTLCache[Any, Result] = TTLCache(_RESULTS, UPLOAD_SECONDS)
        self._result = cached(recent, lock=threading.Lock())(self._analyse)

    def _analyzer(self, rival: bool) -> Analyzer:
        return self._engine.rival() if rival else self._engine.analyzer

    def _analyse(self, post: PostInput, rival: bool, explain: bool) -> Result:
        refuse_bare_links(post.text)
        analyzer, caption = self._analyzer(rival), post.caption
        if rival and caption is None and not analyzer.config.captioner:
            caption = self._result(post, False, False).caption or ""
        whole_post = None if PLACEHOLDER in post.text else [(0, len(post.text))]
        return self._engine.run(
            analyzer.analyze,
            post.text,
            post.files() or None,
            post.targets or whole_post,
            caption,
            picture_text=post.picture_text,
            explain=explain,
        )

    def _explained(self, post: PostInput, rival: bool, index: int) -> TargetResult:
        """One target at a time, so that other visitors' posts go ahead in between."""
        target = _target(self._result(post, rival, False), index)
        filler = post.targets[:1] if index and PLACEHOLDER in post.text else ()
        alone = post.model_copy(update={"targets": (*filler, *post.targets[index : index + 1])})
        found = self._result(alone, rival, True).targets[-1]
        return replace(
            target, word_effects=found.word_effects, without_picture=found.without_picture
        )

    def targets(self, text: str, before: Choices, typed: str) -> dict[str, Any]:
        chips, same_tweet, refused = plan(text, before, typed, self._engine.suggest)
        return {
            "choices": Choices(text=text, chips=chips).model_dump(),
            "mentions": list(mentions(text, chips).items()),
            "same_tweet": same_tweet,
            "refused": refused,
        }

    def load_rival(self) -> str:
        return self._engine.rival().info.name

    def analysis(self, post: PostInput, rival: bool = False) -> dict[str, Any]:
        files, result = post.files(), self._result(post, rival, False)
        picture = data_url(files, 640) if files else None
        return {"result": result.to_dict(), "picture": picture}

    def explanation(self, post: PostInput, rival: bool, target: NonNegativeInt) -> dict[str, Any]:
        found = self._explained(post, rival, target)
        assert found.word_effects is not None
        return {
            "word_effects": found.word_effects.tolist(),
            "without_picture": found.without_picture,
            "picture_verdict": self._result(post, rival, False).picture_verdict(found),
            "label_without_picture": found.label_without_picture,
        }

    def hidden(
        self, post: PostInput, rival: bool, target: NonNegativeInt, cell: Cell | None = None
    ) -> dict[str, Any]:
        """The prediction with that cell hidden, or else the target's hottest cells."""
        result, analyzer = self._result(post, rival, False), self._analyzer(rival)
        seen = _target(result, target)
        cells = [cell] if cell else seen.hottest_cells(HOTTEST_CELLS)
        effect = self._engine.run(with_cells_hidden, analyzer, result, seen, post.files(), cells)
        return asdict(effect)

    def export(
        self,
        post: PostInput,
        kind: Literal["png", "svg", "pdf", "json"],
        style: HeatmapStyle,
        comparing: bool,
        explained: bool,
        any_language: bool,
    ) -> dict[str, str]:
        results = []
        for rival in (False, True)[: 1 + comparing]:
            result = self._result(post, rival, False)
            targets = [
                self._explained(post, rival, n) if explained and n < EXPLAINED_TARGETS else target
                for n, target in enumerate(result.targets)
            ]
            results.append(replace(result, targets=targets))
        if kind == "json":
            plain = [result.to_dict() for result in results]
            content = json.dumps(plain if comparing else plain[0]).encode()
        else:
            shown = [replace(each, language="en") if any_language else each for each in results]
            content = render_figure(shown, post.files() or None, kind, style)
        return file_to_save(f"itmsc-case-study.{kind}", content)
