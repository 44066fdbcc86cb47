"""The post on a visitor's screen, and everything that the view can ask about it."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from itmsc import InputError, Result
from itmsc.data.images import ImageRef
from itmsc.figures.heatmap import HeatmapStyle
from itmsc.inference.effects import HOTTEST_CELLS, same_target, with_cells_hidden, without_picture
from itmsc.inputs.mentions import Target
from itmsc.inputs.pictures import Picture
from itmsc.results import Cell

from .engine import Engine, data_url, preview


@dataclass(frozen=True)
class ShownPost:
    source: Path | ImageRef | None
    results: tuple[Result, ...]  # the page's checkpoint, then the one that it is compared with

    @property
    def picture(self) -> Picture | None:
        if isinstance(self.source, Path) and not self.source.exists():
            raise InputError("The uploaded picture has expired. Add it again.")
        return self.source.read() if isinstance(self.source, ImageRef) else self.source

    @property
    def targets(self) -> list[Target]:
        return [same_target(self.results[0], target) for target in self.results[0].targets]

    def shown(self) -> dict[str, Any]:
        picture = self.picture
        url = preview(picture) if isinstance(picture, Path) else picture and data_url(picture)
        return {"results": [result.to_dict() for result in self.results], "picture": url}


def analyse(
    engine: Engine,
    text: str,
    source: Path | ImageRef | None,
    targets: list[Target],
    caption: str | None = None,
) -> ShownPost:
    picture = ShownPost(source, ()).picture
    return ShownPost(
        source, (engine.run(engine.analyzer.analyze, text, picture, targets, caption),)
    )


def recaptioned(engine: Engine, case: ShownPost, caption: str) -> ShownPost:
    again = analyse(engine, case.results[0].text, case.source, case.targets, caption)
    return compared(engine, again, on=len(case.results) > 1)


def compared(engine: Engine, case: ShownPost, on: bool) -> ShownPost:
    """With or without the rival's answer. It reads our caption unless it makes its own."""
    ours = case.results[0]
    if not on:
        return replace(case, results=(ours,))
    rival = engine.rival
    caption = None if ours.caption_generated and rival.config.captioner else ours.caption or ""
    theirs = engine.run(rival.analyze, ours.text, case.picture, case.targets, caption)
    return replace(case, results=(ours, theirs))


def effects(engine: Engine, case: ShownPost, cell: Cell | None) -> list[dict[str, Any]]:
    """Each target with `cell` hidden; or else without the picture, and less its hottest cells."""
    result, picture, found = case.results[0], case.picture, []
    if picture is None:
        return []
    for target in result.targets:
        hidden = {"cell": [cell]} if cell else {"hottest": target.hottest_cells(HOTTEST_CELLS)}
        measured = {
            name: engine.run(with_cells_hidden, engine.analyzer, result, target, picture, cells)
            for name, cells in hidden.items()
        }
        if not cell:
            measured["without"] = engine.run(without_picture, engine.analyzer, result, target)
        found.append({name: asdict(effect) for name, effect in measured.items()})
    return found


def export(case: ShownPost, kind: str, style: HeatmapStyle) -> bytes:
    if kind == "json":
        results = [result.to_dict() for result in case.results]
        return json.dumps(results if len(results) > 1 else results[0]).encode()
    from itmsc.figures.case_study import render_figure

    return render_figure(case.results, case.picture, kind, style)
