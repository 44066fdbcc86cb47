"""Load a checkpoint, then analyse posts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self

import torch

from itmsc.checkpoint.storage import Checkpoint, build_tokenizer, read_checkpoint
from itmsc.errors import InputError
from itmsc.inference.explanations import explained
from itmsc.inference.perception import Perception, Scene
from itmsc.inference.posts import Post, checked
from itmsc.inference.predictor import Prediction, predict
from itmsc.inference.queries import Query, TargetInput, make_queries, needed_phrases
from itmsc.inference.readout import method_line, number, target_result
from itmsc.inference.suggestions import suggest, tweet_to_tag
from itmsc.inputs.language import detect_language
from itmsc.inputs.mentions import Mention, Target, find_mentions
from itmsc.inputs.pictures import Picture
from itmsc.inputs.tokenization import CAPTION_TOKENS, WRITING_TOKENS
from itmsc.results import Cell, ModelInfo, Result, Span
from itmsc.runtime.backends import Runtime

_CUT_NOTES = {
    "caption": f"The caption is long, so only its first {CAPTION_TOKENS} tokens were read.",
    "picture_text": f"The writing is long, so only its first {WRITING_TOKENS} tokens were read.",
}


@dataclass(frozen=True)
class _Accepted:
    post: Post
    mentions: list[Mention]


class PostAnalyzer:
    """Targeted sentiment for tweets and their pictures.

    Safe to share between threads: its only state is bounded caches keyed by content.
    """

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, cache: int) -> None:
        manifest = checkpoint.manifest
        self.config = config = manifest.model
        self.info = ModelInfo(manifest.name, manifest.terms, method_line(config))
        self._system = checkpoint.load_system(runtime)
        self._tokenizer = build_tokenizer(config)
        self.perception = Perception(config, self._system.captioner, runtime, cache)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        *,
        device: str | None = None,
        fast: bool = True,
        cache: int = 64,
    ) -> Self:
        """Open the shipped weights, a checkpoint folder or a hub id.

        `device` defaults to $ITMSC_DEVICE, else to a GPU that works, else to the CPU. `fast=False`
        runs everything in eager float32. `cache` is how many pictures' features are kept, at about
        100 kB each.
        """
        runtime = Runtime.choose(device or os.environ.get("ITMSC_DEVICE") or None, fast)
        return cls(read_checkpoint(model), runtime, cache)

    def warm_up(self) -> None:
        """Load the picture backbone now. Otherwise it loads with the first picture or caption."""
        self.perception.load()

    @torch.inference_mode()
    def suggest(self, text: str) -> list[Span]:
        """Spans of the likely targets: names, handles, hashtags and nouns."""
        return suggest(self._system, self._tokenizer, [tweet_to_tag(text)])[0]

    def analyze(
        self,
        text: str,
        image: Picture | None = None,
        targets: Sequence[Target] | None = None,
        caption: str | None = None,
        *,
        picture_text: str | None = None,
        explain: bool = False,
        hide: Sequence[Cell] = (),
    ) -> Result:
        """The sentiment toward each target, with its attention over the picture and the words.

        `image` may be a list of up to four. `targets` are strings or (start, end) spans; None
        suggests them. `caption` and `picture_text` come from the picture if None, and "" goes
        without. `explain` measures each word's effect and the prediction without the picture.
        `hide` masks (row, column) cells in Eq. 9.
        """
        post = Post(text, image, targets, caption, picture_text, hide)
        [outcome] = self.analyze_batch([post], explain=explain)
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    @torch.inference_mode()
    def analyze_batch(
        self, posts: Sequence[Post], *, explain: bool = False
    ) -> list[Result | InputError]:
        """Each post's result, or why it has none. Posts share the encoders' passes."""
        outcomes: dict[int, Result | InputError] = {}
        accepted: dict[int, _Accepted] = {}
        for index, (post, targets) in enumerate(zip(posts, self._targets(posts), strict=True)):
            try:
                accepted[index] = self._accept(post, targets)
            except InputError as error:
                outcomes[index] = error
        early = [  # one post leaves a core idle beside its picture; a batch does not
            phrase
            for each in accepted.values()
            if len(posts) == 1 and each.post.image is not None
            for mention in each.mentions
            for phrase in needed_phrases(self.config, mention, True, each.post.caption).values()
        ]
        scenes = self.perception.perceive([each.post for each in accepted.values()], early)

        inputs = [
            TargetInput(mention, scene.features, scene.caption, scene.writing, each.post.hidden)
            for each, scene in zip(accepted.values(), scenes, strict=True)
            for mention in each.mentions
        ]
        queries = make_queries(self._tokenizer, inputs, self.perception.phrases)
        answers = iter(zip(queries, predict(self._system, queries), strict=True))
        for (index, each), scene in zip(accepted.items(), scenes, strict=True):
            own = [next(answers) for _ in each.mentions]
            outcomes[index] = self._result(each, scene, own, explain)
        return [outcomes[index] for index in range(len(posts))]

    def _targets(self, posts: Sequence[Post]) -> list[list[Target] | InputError]:
        """Each post's own targets, or else suggested ones."""
        found: list[list[Target] | InputError] = []
        untagged = {}
        for index, post in enumerate(posts):
            given = [post.targets] if isinstance(post.targets, str) else post.targets
            found.append(list(given if given is not None else ()))
            try:
                if not found[index]:
                    untagged[index] = tweet_to_tag(post.text)
            except InputError as error:
                found[index] = error
        suggested = suggest(self._system, self._tokenizer, list(untagged.values()))
        for index, spans in zip(untagged, suggested, strict=True):
            found[index] = list(spans)
        return found

    def _accept(self, post: Post, targets: list[Target] | InputError) -> _Accepted:
        if isinstance(targets, InputError):
            raise targets
        mentions = find_mentions(post.text, targets or [(0, len(post.text))])
        return _Accepted(self.perception.with_picture_read(checked(post)), mentions)

    def _result(
        self,
        accepted: _Accepted,
        scene: Scene,
        answers: list[tuple[Query, Prediction]],
        explain: bool,
    ) -> Result:
        post, targets = accepted.post, []
        for mention, (query, found) in zip(accepted.mentions, answers, strict=True):
            target = target_result(post.text, mention, query.tokens, found)
            if explain:
                target = explained(self._system, self._tokenizer, mention, query, target)
            targets.append(target)
        cosines = [fmean(found.cosines[part] for _, found in answers) for part in (0, 1)]
        return Result(
            text=post.text,
            targets=targets,
            caption=scene.caption,
            similarity=number(fmean(found.similarity for _, found in answers)),
            picture_cosine=number(cosines[0]),
            caption_cosine=number(cosines[1]),
            caption_generated=post.caption is None and scene.caption is not None,
            picture_used=scene.features is not None,
            model=self.info,
            picture_text=scene.writing.text,
            language=detect_language(post.text),
            notes=tuple(_CUT_NOTES[source] for source in answers[0][0].tokens.cut),
            thumbnail=self.perception.thumbnail(post),
            picture_text_given=post.picture_text is not None and scene.writing.text is not None,
        )
