"""A record made ready for analysis: what is to be judged in it, and with which pictures."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from itmsc import limits
from itmsc.bulk.brands import Brand
from itmsc.bulk.rows import NOT_MENTIONED, Row, failure, unjudged
from itmsc.data.images import ImageSource
from itmsc.data.records import Record, record_pictures, record_targets
from itmsc.errors import InputError
from itmsc.inference.posts import Post
from itmsc.inputs.mentions import PLACEHOLDER, Target, Tweet
from itmsc.inputs.pictures import model_pixels
from itmsc.results import Span


@dataclass
class Subject:
    """What one output row is about. `row` is set already if the model is not needed."""

    name: str | None
    mentions: list[Target] = field(default_factory=list)
    row: Row | None = None
    notes: list[str] = field(default_factory=list)


def _brand_subject(tweet: Tweet, brand: Brand) -> Subject:
    spans = tweet.find_all(brand.names)
    subject = Subject(brand.name, [*spans[: limits.TARGETS]])
    if not spans:
        subject.row = unjudged(brand.name, NOT_MENTIONED)
    if len(spans) > limits.TARGETS:
        subject.notes.append(f"The {len(spans) - limits.TARGETS} later mentions were not read.")
    return subject


def _own_subject(tweet: Tweet, target: Target) -> Subject:
    name = target if isinstance(target, str) else None
    try:
        tweet.mention(target)
    except InputError as error:
        return Subject(name, row=failure(name, error))
    return Subject(name, [target])


def find_subjects(record: Record, brands: Sequence[Brand]) -> tuple[str, list[Subject]]:
    """The text to analyse, and the brands or else the row's own targets, which may be none."""
    text = record.text("text") or ""
    own = record_targets(record) if not brands or PLACEHOLDER in text else []
    if len(own) > limits.TARGETS:
        raise InputError(f"There are {len(own)} targets; the limit is {limits.TARGETS} a post.")
    filler = own[0] if own and isinstance(own[0], str) else None
    if brands:
        tweet = Tweet(text.replace(PLACEHOLDER, filler, 1) if filler else text)
        return tweet.text, [_brand_subject(tweet, brand) for brand in brands]
    tweet = Tweet(text, filler)
    return text, [_own_subject(tweet, target) for target in own]


@dataclass
class Pictures:
    """A row's pictures that could be had, and what was wrong with each of the others."""

    contents: list[Any] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    left_out: int = 0  # past the limit

    @classmethod
    def read(cls, record: Record, source: ImageSource | None) -> "Pictures":
        given = record_pictures(record)
        pictures = cls(left_out=len(given[limits.PICTURES :]))
        for picture in given[: limits.PICTURES]:
            try:
                if not isinstance(picture, str):
                    pictures.contents.append(picture)
                elif source:
                    pictures.contents.append(source.read(picture))
                else:
                    raise InputError(f"No pictures were given, so “{picture}” was not found.")
            except InputError as error:
                pictures.problems.append(str(error))
        return pictures

    def digest(self) -> str:
        files = (content for content in self.contents if isinstance(content, bytes))
        return "".join(hashlib.sha256(content).hexdigest()[:16] for content in files)

    def drop_broken(self) -> None:
        given, self.contents = self.contents, []
        for content in given:
            try:
                model_pixels(content)
                self.contents.append(content)
            except InputError as error:
                self.problems.append(str(error))

    @property
    def notes(self) -> list[str]:
        how = "without some of its pictures" if self.contents else "on its text alone"
        notes = [f"Judged {how}.", *self.problems] if self.problems else []
        if self.left_out:
            notes.append(f"Only the first {limits.PICTURES} pictures were used.")
        return notes


@dataclass
class Plan:
    """With no `subjects`, the analyzer suggests the targets."""

    post: Post  # without its targets and pictures
    subjects: list[Subject]
    language: str | None = None
    pictures: Pictures = field(default_factory=Pictures)
    picture_digest: str | None = None

    @property
    def needs_model(self) -> bool:
        return not self.subjects or any(subject.row is None for subject in self.subjects)

    def set_aside(self, row_for: Callable[[str | None], Row], unnamed: str | None = None) -> None:
        """Give each waiting subject its row without the model. `unnamed` stands in for none."""
        self.subjects = self.subjects or [Subject(unnamed)]
        for subject in self.subjects:
            subject.row = subject.row or row_for(subject.name)

    def targets_of(self, place: int, suggested: Span) -> list[Target]:
        """The targets with which `analyze` judges one row again. A `$T$` needs the first."""
        if not self.subjects:
            return [suggested]
        filler = self.subjects[0].mentions if place and PLACEHOLDER in self.post.text else []
        return [*(name for name in filler if isinstance(name, str)), *self.subjects[place].mentions]

    def posts(self) -> list[Post]:
        """One post, or several if its brands have more mentions than a post may have targets."""
        post, most = replace(self.post, image=self.pictures.contents or None), limits.TARGETS
        if not self.subjects:
            return [post]
        targets = [t for subject in self.subjects if subject.row is None for t in subject.mentions]
        return [replace(post, targets=targets[n : n + most]) for n in range(0, len(targets), most)]
