"""Load a checkpoint, then analyse posts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from itmsc import limits
from itmsc.bulk.job import Job, Post, Row, Source, parse_brands, read_records, with_cells
from itmsc.captioning import outside_captioner
from itmsc.checkpoint import Checkpoint, read_checkpoint
from itmsc.config import CELLS, GRID
from itmsc.data.albums import Album
from itmsc.errors import InputError
from itmsc.explaining import method_line, number, target_result
from itmsc.fast import speed_up
from itmsc.features import Features
from itmsc.hardware import best_device, stacked
from itmsc.pictures import Picture, Pixels, model_pixels, read_file
from itmsc.queries import Case, make_queries
from itmsc.results import Cell, ModelInfo, Result
from itmsc.stores import MemoryStore, digest, through
from itmsc.suggesting import suggest
from itmsc.text.mapped import Span
from itmsc.text.mentions import Target, find_mentions

_CACHED_FILES = 16  # decoded, at 150 kB each
_PHRASES_A_PICTURE = 8


class Analyzer:
    """Targeted sentiment for tweets and their pictures.

    Safe to share between threads: its only state is bounded caches keyed by content.
    """

    def __init__(
        self, checkpoint: Checkpoint, device: torch.device, fast: bool, cache: int
    ) -> None:
        manifest = checkpoint.manifest
        self.config = config = manifest.model
        self.info = ModelInfo(manifest.name, manifest.terms, method_line(config))
        self._system = system = checkpoint.build()
        checkpoint.restore(system)
        system.eval().requires_grad_(False)
        if fast:
            speed_up(system.text_encoder, device)
        if fast and system.captioner:
            speed_up(system.captioner.blocks, device)
        system.to(device)
        self._pixels, self._captions = MemoryStore(_CACHED_FILES), MemoryStore(cache)
        self.features = None
        if config.picture:
            stores = MemoryStore(cache), MemoryStore(_PHRASES_A_PICTURE * cache)
            self.features = Features(config.picture, device, fast, *stores)
        self._outside_captioner = outside_captioner(config, device, fast, MemoryStore(cache))

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        device: str | None = None,
        fast: bool = True,
        cache: int = 64,
    ) -> "Analyzer":
        """Open the shipped weights, a checkpoint folder or a hub id.

        A GPU is used if there is one. `fast=False` runs everything in eager float32.
        `cache` is how many pictures' features are kept, at about 100 kB each.
        """
        return cls(read_checkpoint(model), torch.device(device or best_device()), fast, cache)

    def warm_up(self) -> None:
        """Load the picture backbone now. Otherwise it loads with the first picture or caption."""
        if self.features and self.config.matches_text:
            self.features.phrases([""])
        if self.features:
            self.features.picture_encoder  # noqa: B018

    @torch.inference_mode()
    def suggest(self, text: str) -> list[Span]:
        """Spans of the likely targets: names, handles, hashtags and nouns."""
        return suggest(self._system, text)

    @torch.inference_mode()
    def analyze(
        self,
        text: str,
        image: Picture | None = None,
        targets: Sequence[Target] | None = None,
        caption: str | None = None,
        *,
        hide: Sequence[Cell] = (),
    ) -> Result:
        """The sentiment toward each target, with its attention over the picture and the words.

        `targets` are strings or (start, end) spans; None suggests them. `caption=None` generates
        one, and "" goes without. `hide` masks (row, column) cells in Eq. 9.
        """
        if isinstance(targets, str):
            targets = [targets]
        targets = list(targets if targets is not None else ())
        mentions = find_mentions(text, targets or self.suggest(text) or [(0, len(text))])
        hidden = _cell_numbers(hide)
        generate = caption is None
        caption = _checked(caption)

        picture = None
        if image is not None:
            [(picture, caption)] = self._see([self._prepared(image)], [caption], [generate])

        cases = [Case(mention, picture, caption, hidden) for mention in mentions]
        results = []
        # Each target runs alone, so that no neighbour can change its rounding.
        for mention, query in zip(
            mentions, make_queries(self._system, cases, self._embed), strict=True
        ):
            prepared = self._system.prepare([query])
            out = self._system.network(prepared.inputs)
            scaled = out.logits[0] / self._system.temperature
            results.append(
                target_result(text, mention, query.reading, out, scaled, prepared.presence[0])
            )
            if len(results) == 1:
                similarity, cosines = prepared.similarity[0], prepared.cosines[0]
        return Result(
            text=text,
            targets=results,
            caption=caption,
            similarity=number(similarity),
            picture_cosine=number(cosines[0]),
            caption_cosine=number(cosines[1]),
            caption_generated=generate and caption is not None,
            picture_used=picture is not None,
            model=self.info,
        )

    def analyze_many(
        self,
        table: Source,
        images: str | Path | None = None,
        targets: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> Iterator[Row]:
        """Stream one dict a target from a table file, or from dicts with the same columns.

        `images` is a folder or zip (default: the table's folder). `targets` such as
        "Nike=@nikestore,#JustDoIt" are followed across all posts. `columns` maps roles to names.
        """
        beside = Path(table).parent if isinstance(table, str | os.PathLike) else Path()
        records = read_records(table, columns or {})
        job = Job(Album(Path(images or beside), confined=False), parse_brands(targets))
        return (row for pair in job.run(self, records) for row in with_cells(*pair))

    @torch.inference_mode()
    def prefetch(self, posts: Sequence[Post]) -> list[InputError | None]:
        """Encode several posts' pictures and phrases together, which speeds up their analysis.

        Returns, for each post, why its picture is unusable, if it is.
        """
        causes: list[InputError | None] = [None] * len(posts)
        pixels = {}
        for index, post in enumerate(posts):
            try:
                if post.image is not None:
                    pixels[index] = self._prepared(post.image)
            except InputError as error:
                causes[index] = error
        given = [posts[index].caption for index in pixels]
        seen = self._see(list(pixels.values()), given, [caption is None for caption in given])
        sights, cases = dict(zip(pixels, seen, strict=True)), []
        for index, post in enumerate(posts):
            picture, caption = sights.get(index, (None, post.caption))
            with suppress(InputError):  # `analyze` reports it, for the right target
                mentions = find_mentions(post.text, post.mentioned)
                cases += [Case(mention, picture, _checked(caption)) for mention in mentions]
        make_queries(self._system, cases, self._embed)
        return causes

    def _embed(self, phrases: list[str]) -> list[Tensor]:
        assert self.features
        return self.features.phrases(phrases)

    def _prepared(self, image: Picture) -> Pixels:
        source = read_file(image)
        if not isinstance(source, bytes):
            return model_pixels(source)
        keys = [digest(source)]
        return through(self._pixels, keys, [source], lambda _: [model_pixels(source)])[0]

    def _see(
        self, pictures: list[Pixels], captions: list[str | None], generate: list[bool]
    ) -> list[tuple[Tensor | None, str | None]]:
        """Each picture's features, and its caption: the one given, or a generated one."""
        features = self.features.pictures(pictures) if self.features else [None] * len(pictures)
        wanted = [pixels for pixels, needs in zip(pictures, generate, strict=True) if needs]
        keys = [digest(pixels.tobytes()) for pixels in wanted]
        made = iter(through(self._captions, keys, wanted, self._describe))
        chosen = [next(made) if needs else c for c, needs in zip(captions, generate, strict=True)]
        return list(zip(features, chosen, strict=True))

    def _describe(self, pictures: list[Pixels]) -> Sequence[str | None]:
        if self._system.captioner and self.features:
            wholes = [picture[0] for picture in self.features.pictures(pictures)]
            return self._system.captioner.describe(stacked(wholes, self._system.device))
        if self._outside_captioner:
            return self._outside_captioner(pictures)
        return [None] * len(pictures)


def _checked(caption: str | None) -> str | None:
    if caption is None:
        return None
    if not isinstance(caption, str):
        raise InputError(f"The caption must be text, not {type(caption).__name__}.")
    if len(caption) > limits.CAPTION_CHARACTERS:
        raise InputError(
            f"The caption has {len(caption):,} characters; "
            f"the limit is {limits.CAPTION_CHARACTERS:,}."
        )
    return caption.strip() or None


def _cell_numbers(cells: Sequence[Cell]) -> tuple[int, ...]:
    if not all(len(cell) == 2 and set(cell) <= set(range(GRID)) for cell in cells):
        raise InputError(f"A cell is a (row, column) pair, each from 0 to {GRID - 1}.")
    numbers = {int(row * GRID + column) for row, column in cells}
    if len(numbers) == CELLS:
        raise InputError("Leave at least one cell visible, or analyse without the picture.")
    return tuple(numbers)
