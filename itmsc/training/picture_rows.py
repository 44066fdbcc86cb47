"""Rows whose label can come only from the picture, and rows that teach when it must not count."""

import random
from dataclasses import replace

from itmsc.config import LABELS
from itmsc.data.examples import Example, MosaicRef
from itmsc.data.shipped_posts import PhotoSentence, photo_sentences, word_lists, written_posts
from itmsc.inputs.pictures import MOSAIC_TILES
from itmsc.training.rated_pictures import PicturePool, RatedPicture
from itmsc.training.recipe import PictureRows, count_in

NEUTRAL = LABELS.index("neutral")

_WHOLE = [list(MOSAIC_TILES[1][0])]
_NOUN = "noun"  # the kind of a target that is replaced by the picture's own noun
_NOUN_SHARE = 0.3
_WRONG_PICTURE_SHARE = 0.15  # of sentences about a person, an animal or a noun
_LOOSE_KINDS = ("outdoors", "room", "object", "food")  # "this place" may show nearly anything
_LONGEST_OPINION = 120  # characters


def _row(sentence: PhotoSentence, span: tuple[int, int], picture: RatedPicture) -> Example:
    return Example(
        sentence.text, span, NEUTRAL, picture.photo.name, picture.photo, text_label=NEUTRAL
    )


def plain_rows(sentence: PhotoSentence, pool: PicturePool, rng: random.Random) -> list[Example]:
    """The shown target takes the picture's label. One that is not shown stays neutral."""
    [kind] = sentence.kinds
    wrong = kind in ("person", "animal", _NOUN) and rng.random() < _WRONG_PICTURE_SHARE
    if wrong or (kind in _LOOSE_KINDS and rng.random() < 0.25):
        drawn = rng.choice(_LOOSE_KINDS)
    else:
        drawn = "any" if kind == _NOUN else kind
    if not (picture := pool.draw(drawn, rng)):
        return []
    nouns = word_lists("nouns")
    others = [
        noun for other in ("animal", *_LOOSE_KINDS) if other != drawn for noun in nouns[other]
    ]
    noun, rows = rng.choice(others) if wrong else picture.noun, []
    for span, shows in sentence.targets.items():
        row = replace(_row(sentence, span, picture), boxes=[])
        if shows and not wrong:
            row = replace(row, label=picture.label, boxes=_WHOLE)
        if kind == _NOUN:
            row = row.edited(next(s for s, k in sentence.targets.items() if k), noun)
        rows.append(row)
    return rows


def pair_rows(
    sentence: PhotoSentence, pictures: dict[str, RatedPicture], left: str
) -> list[Example]:
    """Each target takes the label of its own half. `pictures` and `left` go by kind."""
    [right] = pictures.keys() - {left}
    first = pictures[left].photo
    pair = MosaicRef(first.image_source, first.name, (pictures[right].photo,))
    return [
        replace(
            _row(sentence, span, pictures[kind]),
            label=pictures[kind].label,
            photo=pair,
            boxes=[list(MOSAIC_TILES[2][kind == right])],
            picture_text="",
        )
        for span, kind in sentence.targets.items()
        if kind
    ]


class PictureRowSource:
    """Texts and picture pairs are fixed, so that their features are computed once.

    Each epoch joins them afresh, so that no sentence gives its label away.
    """

    def __init__(self, settings: PictureRows, pictures: list[RatedPicture]) -> None:
        self._settings, self._pool, rng = settings, PicturePool(pictures), random.Random(0)
        sentences = photo_sentences()
        singles = [each for each in sentences if len(each.kinds) == 1]
        self._nouns = [each for each in singles if each.kinds == [_NOUN]]
        self._singles = [each for each in singles if each.kinds != [_NOUN]]
        self._doubles = [each for each in sentences if len(each.kinds) == 2]
        self._pairs = [pair for _ in range(settings.mosaics) if (pair := self._draw_pair(rng))]
        opinions = [row for row in written_posts("written-train") if row.entity != "group"]
        short = [row for row in opinions if len(row.text) <= _LONGEST_OPINION]
        self._outspoken = rng.sample(
            [row for row in short if row.label != NEUTRAL], settings.outspoken
        )
        self._writing = written_posts("picture-writing")
        self._writing += _quoted(short, self._writing, settings.quoted, rng)

    def _draw_pair(self, rng: random.Random) -> tuple[dict[str, RatedPicture], str] | None:
        kinds = rng.choice(self._doubles).kinds
        labels = rng.sample(range(len(LABELS)) if rng.random() < 0.5 else (0, 2), 2)
        drawn = {k: self._pool.draw(k, rng, label) for k, label in zip(kinds, labels, strict=True)}
        pictures = {kind: picture for kind, picture in drawn.items() if picture}
        return (pictures, rng.choice(kinds)) if len(pictures) == 2 else None

    def plain(self, count: int, rng: random.Random) -> list[Example]:
        drawn = (
            rng.choice(self._nouns if rng.random() < _NOUN_SHARE else self._singles)
            for _ in range(count)
        )
        return [row for sentence in drawn for row in plain_rows(sentence, self._pool, rng)]

    def pairs(self, count: int, rng: random.Random) -> list[Example]:
        rows = []
        for pictures, left in rng.choices(self._pairs, k=count) if self._pairs else ():
            fitting = [each for each in self._doubles if set(each.kinds) == pictures.keys()]
            rows += pair_rows(rng.choice(fitting), pictures, left)
        return rows

    def outspoken(self, rng: random.Random) -> list[Example]:
        """The words' label holds, even for a target that is shown in a contrary picture."""
        rows = []
        for row in self._outspoken:
            person = row.entity == "person"
            if picture := self._pool.draw("person" if person else "any", rng):
                named = row if person else row.edited(row.mention.span, picture.noun)
                rows.append(replace(named, photo=picture.photo, boxes=_WHOLE))
        return rows

    def writing(self, count: int, rng: random.Random) -> list[Example]:
        """The opinion stands only in the writing, laid over a graphic or a photograph."""
        rows = []
        for row in rng.choices(self._writing, k=count):
            kind = "graphic" if rng.random() < 0.75 else "any"
            mood = row.label if rng.random() < 0.3 else NEUTRAL
            if picture := self._pool.draw(kind, rng, mood) or self._pool.draw("any", rng, mood):
                rows.append(replace(row, photo=picture.photo, text_label=NEUTRAL))
        return rows

    def epoch(self, rng: random.Random, epoch: int) -> list[Example]:
        settings = self._settings
        return [
            *self.plain(count_in(settings.plain, epoch), rng),
            *self.pairs(count_in(settings.pairs, epoch), rng),
            *self.outspoken(rng),
            *self.writing(count_in(settings.writing, epoch), rng),
        ]


def _quoted(
    posts: list[Example], tweets: list[Example], count: int, rng: random.Random
) -> list[Example]:
    """Whole posts as screenshots, each under a plain tweet that names its target."""
    plain = [tweet for tweet in tweets if tweet.label != NEUTRAL]
    rows = []
    for post in rng.sample([post for post in posts if post.text.isascii()], count):
        tweet = rng.choice([each for each in plain if each.entity == post.entity] or plain)
        named = tweet.edited(tweet.mention.span, post.mention.text)
        rows.append(replace(named, label=post.label, picture_text=post.text))
    return rows
