"""A training run's settings: a preset or a TOML file. Its paths start at the data folder."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, ValidationError, field_validator, model_validator

from itmsc.config import ModelConfig, Settings, false_is_none
from itmsc.errors import InputError

PRESETS = Path(__file__).parent.parent / "presets"
Share = Annotated[float, Field(gt=0)]
# One count, or one for each epoch in turn, of which the last holds from then on.
Counts = NonNegativeInt | Annotated[list[NonNegativeInt], Field(min_length=1)]


def count_in(counts: Counts, epoch: int) -> int:
    return counts if isinstance(counts, int) else counts[min(epoch, len(counts) - 1)]


class DataSource(Settings):
    """Rows with a sentiment label, or phrases with boxes."""

    train: str
    dev: str | None = None
    targets: str | None = None  # a label file with each post's targets, in place of whole posts
    dev_targets: str | None = None
    pictures: str | None = None  # a folder or zip
    first_pictures: int | None = Field(default=None, gt=0)  # train on only so many pictures' rows
    pictures_optional: bool = False  # if they are absent, go on without them
    captions: str | None = None  # given captions; a picture without one gets a generated one
    columns: dict[str, str] = {}  # a role, such as "text", to its column
    encoding: str | None = None  # of a text table whose own is ambiguous
    per_epoch: Counts | None = None  # rows drawn afresh; None takes them all
    shares: tuple[Share, Share, Share] | None = None  # of each label among the rows drawn
    r_drop: float = Field(default=0, ge=0)  # weight of two dropout passes' disagreement
    distil: float = Field(default=0, ge=0, le=1)  # share of each label that the teacher gives
    swap_names: float = Field(default=0, ge=0, le=1)  # share of rows given another name or group
    dev_rows: int | None = Field(default=None, gt=0)  # score at most so many, evenly spaced
    dev_weight: float = Field(default=1, ge=0)  # its share in choosing the best epoch


class CaptionSource(Settings):
    train: str
    dev: str | None = None
    pictures: str | None = None
    groups: int | None = Field(default=None, gt=0)  # how many to use; None takes them all
    per_group: int = Field(default=5, gt=0)  # captions drawn from each group an epoch
    repeats: int = Field(default=1, gt=0)  # how often an epoch sees each drawn caption
    rare_words: bool = (
        False  # keep captions with words outside the vocabulary, and skip those words
    )
    human: bool = True  # people wrote them, so they may add to the vocabulary


class PictureRows(Settings):
    """Rows made each epoch from rated pictures and shipped sentences. Counts are of posts."""

    train: str  # JSON Lines: `image`, `kind`, and `valence` from 1 to 7
    dev: str | None = None
    pictures: str
    plain: Counts = 0  # a sentence with no opinion, labelled by its picture
    pairs: Counts = 0  # two pictures side by side, each with its own target
    mosaics: int = Field(default=0, ge=0)  # how many such joined pictures are made
    outspoken: int = Field(
        default=0, ge=0, le=2000
    )  # opinions that keep their label with any picture
    writing: Counts = 0  # the opinion stands only in the picture's writing
    quoted: int = Field(default=0, ge=0, le=3000)  # written posts that serve as such writing
    dev_posts: int = Field(default=300, ge=4)


class Schedule(Settings):
    epochs: int = Field(default=4, gt=0)
    batch_size: int = Field(default=32, gt=0)
    rate: float = Field(default=4e-4, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warm_up: float = Field(default=0.06, ge=0, lt=1)  # share of the steps
    patience: int | None = Field(default=None, gt=0)  # stop after so many epochs with no new best
    pull_back: float = Field(default=0, ge=0, lt=1)  # end this share of the way back to the start
    averaging: float = Field(default=0, ge=0)  # the moving average's time constant, in epochs


class Mixing(Settings):
    """What is done to sentiment rows. The defaults leave Eq. 14 alone."""

    borrow_picture: float = Field(default=0, ge=0, le=1)  # share of pixel-less rows lent a picture
    drop_picture: float = Field(default=0, ge=0, le=1)
    drop_caption: float = Field(default=0, ge=0, le=1)
    join_posts: float = Field(default=0, ge=0, le=1)  # share of text-only rows joined to another
    stray_writing: float = Field(default=0, ge=0, le=1)  # share of pictures given a watermark
    clause_attention: float = Field(default=0, ge=0)  # weight of keeping Eq. 7 in the own clause
    target_boxes: float = Field(default=0, ge=0)  # weight of keeping Eq. 9 in a target's own box
    shown_weight: float = Field(default=1, gt=0)  # of a shown target against an absent one
    retain: float = Field(default=0, ge=0)  # with --from: shipped posts rehearsed for each row
    balance: float = Field(default=0, ge=0, le=1)  # a class weighs its share ** -balance
    calibrate: bool = False  # fit a temperature on dev
    class_bias: bool = False  # and before it, a bias for each label, which needs a large dev split


class TagSources(Settings):
    entities: str
    entities_dev: str
    entity_posts: int | None = Field(default=None, gt=0)  # how many to use; None takes them all
    names: list[str] = []  # rows whose targets are all the names of their post
    nouns: list[str] = []  # rows whose targets are plain nouns
    posts: int = Field(default=1500, gt=0)  # from each file of names or nouns


class Recipe(Settings):
    name: str = "model"
    terms: str = "The terms of the data and backbones that it was trained on apply."
    seed: int = 0
    bfloat16: bool = True  # where the hardware has it
    model: ModelConfig
    retrain: list[Literal["captioner", "locator"]] = []  # with --from, which otherwise keeps them
    teacher: str | None = None  # a checkpoint, named as for --from
    sentiment: list[DataSource] = []
    picture_rows: PictureRows | None = None
    boxes: DataSource | None = None
    captions: list[CaptionSource] = []
    drawn_writing: int = Field(default=0, ge=0, le=3000)  # such pictures made for the captioner
    tags: TagSources | None = None
    mixing: Mixing = Mixing()
    joint: Schedule = Schedule()
    captioner: Schedule = Schedule()
    polish: Schedule | None = None
    locator: Schedule = Schedule()
    locator_phrases: int | None = Field(default=None, gt=0)  # of `boxes`, drawn for each epoch
    locator_small_targets: int = Field(default=0, ge=0)  # further times that an epoch sees each
    locator_dropout: float = Field(default=0, ge=0, lt=1)
    tagger: Schedule = Schedule()

    _optional = field_validator("polish", mode="before")(false_is_none)

    @model_validator(mode="after")
    def _teacher_fits(self) -> Self:
        if bool(self.teacher) != any(source.distil for source in self.sentiment):
            raise ValueError("a teacher and a source with distil need each other")
        return self


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        # A backbone's revision belongs to its name, so the two are replaced together.
        merged[key] = merge(base[key], value) if both_tables and "name" not in value else value
    return merged


def with_changes(settings: dict[str, Any], changes: list[tuple[str, str]]) -> dict[str, Any]:
    """Apply pairs such as ("joint.epochs", "3"). A value that is not TOML is taken as a string."""
    for key, text in changes:
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        for part in reversed(key.split(".")):
            value = {part: value}
        settings = merge(settings, value)
    return settings


def read_settings(name: str) -> dict[str, Any]:
    """A preset or TOML file, laid over the one that its `extends` names."""
    path = PRESETS / f"{name}.toml" if name in preset_names() else Path(name)
    if not path.is_file():
        raise InputError(f"“{name}” is not a file or a preset ({', '.join(preset_names())}).")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    parent = settings.pop("extends", None)
    return merge(read_settings(parent), settings) if parent else settings


def make_recipe(settings: dict[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"The training settings are not valid. {'; '.join(problems)}.") from error
