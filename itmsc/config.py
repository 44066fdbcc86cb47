"""What a model is made of. A checkpoint stores this beside its weights."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

LABELS = ("negative", "neutral", "positive")
GRID = 7
CELLS = GRID * GRID
BUILT_IN = "built-in"  # a captioner that is trained with the model
SHIPPED_CAPTIONER = "shipped"  # the default weights' captioner, for a model with none of its own
LORA_SCALE = 2
CAPTION_WORDS = 18  # the most that the built-in captioner writes


def false_is_none(value: object) -> object:
    return None if value is False else value  # TOML has no null


class Settings(BaseModel):
    """Immutable settings in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Backbone(Settings):
    """A pretrained model: a hub name with its revision, or a folder."""

    name: str
    revision: str | None = None


class ModelConfig(Settings):
    text: Backbone
    picture: Backbone | None = None  # None: a model that reads no pixels
    captioner: Literal["built-in", "shipped"] | Backbone | None = None  # None: typed captions only
    passes: Literal["one", "four"] = "one"  # one marked pass, or Eq. 1-4
    lora_rank: int = Field(default=16, ge=0)  # 0 tunes the whole text encoder
    whole_words: bool = False  # hashtags and capitals are tokenised as plain words
    tweet_tokens: int = Field(default=128, ge=32)  # a longer post is cut around the target

    width: int = Field(default=256, gt=0)
    heads: int = Field(default=4, gt=0)
    feed_forward: int = Field(default=512, gt=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    cell_positions: bool = True

    reads_caption: bool = True
    reads_writing: bool = False  # the writing in the picture follows the caption
    target_attention: bool = True  # Eq. 7
    image_attention: bool = True  # Eq. 8
    matching: bool = True  # Eq. 9
    gate: Literal["calibrated", "cosine", "none"] = "calibrated"  # Eq. 10-11
    fuses: Literal["both", "target", "sentence"] = "both"  # what Eq. 12 joins
    locator: bool = True  # adds SigLIP's match of regions and target to Eq. 9's logits
    presence_head: bool = False  # the tweet helps to judge `in_picture`, which gates Eq. 11
    box_trained: bool = False  # set by the trainer
    tagger: bool = False  # set by the trainer

    _optional = field_validator("picture", "captioner", mode="before")(false_is_none)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.gate == "cosine" and self.passes != "four":
            raise ValueError('gate = "cosine" needs passes = "four"')
        if self.picture is None and (self.matches_text or self.captioner == BUILT_IN):
            raise ValueError("the locator, calibrated gate and built-in captioner need a picture")
        if self.presence_head and not self.locator:
            raise ValueError("presence_head needs the locator")
        return self

    @property
    def matches_text(self) -> bool:
        """Whether the picture backbone's text tower is needed."""
        return self.locator or self.gate == "calibrated"
