"""What a model takes from a post's picture: its features, a caption and its writing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from itmsc import limits
from itmsc.config import ModelConfig
from itmsc.errors import InputError, PictureError
from itmsc.inference.captioning import load_captioner
from itmsc.inference.features import FeatureExtractor
from itmsc.inference.ocr import Lines, load_reader, read_writing
from itmsc.inference.posts import Post
from itmsc.inputs.pictures import PictureFiles, Pixels, pixels_and_thumbnail, read_picture
from itmsc.inputs.writing import Writing
from itmsc.model.captioner import Captioner
from itmsc.runtime.backends import Runtime
from itmsc.runtime.caches import MemoryCache, get_or_compute
from itmsc.runtime.lanes import side_by_side

Numbered = dict[int, PictureFiles]  # by the post's place in its batch

_DECODED_PICTURES = 64  # at 150 kB each
_PHRASES_A_PICTURE = 8


@dataclass(frozen=True)
class Scene:
    features: Tensor | None  # (1 + 49, D)
    caption: str | None
    writing: Writing


class Perception:
    """`cache` is how many pictures' features, captions and writing are kept."""

    def __init__(
        self, config: ModelConfig, captioner: Captioner | None, runtime: Runtime, cache: int
    ) -> None:
        self._config, pictures = config, MemoryCache(2 * cache)  # the captioner's may differ
        self._decoded = MemoryCache(_DECODED_PICTURES)
        self._captions, self._lines = MemoryCache(cache), MemoryCache(cache)
        self._describe = load_captioner(config, captioner, runtime, pictures)
        self.features = None
        if config.picture:
            phrases = MemoryCache(_PHRASES_A_PICTURE * cache)
            self.features = FeatureExtractor(config.picture, runtime, pictures, phrases)

    def load(self) -> None:
        if self.features:
            self.features.load(phrases=self._config.matches_text)
        if self._config.reads_writing:
            load_reader()

    def phrases(self, phrases: list[str]) -> list[Tensor]:
        assert self.features
        return self.features.phrases(phrases)

    def with_picture_read(self, post: Post) -> Post:
        """The post with its files in memory and known to decode, or a `PictureError`."""
        if post.image is None:
            return post
        try:
            picture = read_picture(post.image)
            self._pixels([picture])
        except InputError as error:
            raise PictureError(str(error)) from error
        return replace(post, image=picture)

    def perceive(self, posts: Sequence[Post], phrases: Sequence[str] = ()) -> list[Scene]:
        """A given caption or writing stands in place of the one from the picture.

        `phrases` that will be asked for next are embedded meanwhile, on a core that would be idle.
        """
        pictures = {n: read_picture(p.image) for n, p in enumerate(posts) if p.image is not None}
        uncaptioned = {n: p for n, p in pictures.items() if posts[n].caption is None}
        unread = {n: p for n, p in pictures.items() if posts[n].picture_text != ""}
        jobs: list[Callable[[], Any]] = [
            lambda: (self._read(unread), self.features and self.features.phrases(phrases)),
            lambda: (self._encode(pictures), self._caption(uncaptioned)),
        ]
        (lines, _), (features, captions) = side_by_side(jobs)

        scenes = []
        for n, post in enumerate(posts):
            writing = Writing.of(lines.get(n, ()))
            text = writing.text if post.picture_text is None else post.picture_text
            text = (
                (text or "")[: limits.PICTURE_TEXT_CHARACTERS] if self._config.reads_writing else ""
            )
            caption = post.caption or captions.get(n)
            scenes.append(Scene(features.get(n), caption, Writing(text or None, writing.lines)))
        return scenes

    def _encode(self, pictures: Numbered) -> dict[int, Tensor]:
        if not self.features:
            return {}
        found = self.features.pictures(self._pixels([*pictures.values()]))
        return dict(zip(pictures, found, strict=True))

    def _caption(self, pictures: Numbered) -> dict[int, str]:
        if not self._describe:
            return {}
        keys, pixels = [p.key for p in pictures.values()], self._pixels([*pictures.values()])
        made = get_or_compute(self._captions, keys, pixels, self._describe)
        return dict(zip(pictures, made, strict=True))

    def _read(self, pictures: Numbered) -> dict[int, Lines]:
        if not self._config.reads_writing:
            return {}
        return dict(zip(pictures, read_writing([*pictures.values()], self._lines), strict=True))

    def thumbnail(self, post: Post) -> bytes | None:
        return None if post.image is None else self._decode([read_picture(post.image)])[0][1]

    def _pixels(self, pictures: list[PictureFiles]) -> list[Pixels]:
        return [pixels for pixels, _ in self._decode(pictures)]

    def _decode(self, pictures: list[PictureFiles]) -> list[tuple[Pixels, bytes]]:
        keys = [picture.key for picture in pictures]
        return get_or_compute(
            self._decoded, keys, pictures, lambda some: [*map(pixels_and_thumbnail, some)]
        )
