"""Train the built-in captioner on captioned pictures, and on captions alone."""

import random
from collections import Counter
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, pad
from torch.nn.utils.rnn import pad_sequence

from itmsc.data.captions import CaptionGroup, caption_words, read_groups
from itmsc.data.images import ImageRef
from itmsc.evaluation.metrics import Cider, cider_d
from itmsc.model.captioner import END, SPACE, Captioner
from itmsc.runtime.devices import stacked
from itmsc.training.caption_data import choose_groups, group_phrase
from itmsc.training.context import TrainingContext
from itmsc.training.loop import Scores, fit, length_batches
from itmsc.training.recipe import CaptionSource

_SKIPPED = -100  # a word outside the vocabulary, or padding
_RAREST = 4  # uses of a word that earn it a place in the vocabulary
_TEXT_NOISE, _PICTURE_NOISE = 1.4, 0.6  # the largest norm added to a unit point
_NEIGHBOURS = 2  # text groups whose captions an uncaptioned picture borrows
_REFERENCES = 3  # captions that a picture needs for agreement with them to mean something
_SAMPLES = 4
_FLUENCY = 0.1  # a reference's weight beside the samples' rewards


class CaptionTarget(NamedTuple):
    """A point in the shared space, and the captions that it should give."""

    point: Tensor
    captions: list[list[int]]
    draws: int
    repeats: int = 1
    memory: int = -1  # its own place in the memory, if it is a text


def _whole(context: TrainingContext, photos: list[ImageRef]) -> Tensor:
    return stacked([picture[0] for picture in context.pictures(photos)])


def _lay_out_space(captioner: Captioner, pictures: Tensor, texts: Tensor) -> Tensor:
    """Fit the shared space to the texts' main directions, fill the memory, and place the texts."""
    texts = texts - texts.mean(0)
    variances, directions = torch.linalg.eigh(texts.T.double() @ texts.double() / len(texts))
    # Half-way whitening: the leading directions no longer drown out the specific ones.
    basis = (directions * (variances.clamp(min=0) + 1e-4) ** -0.25).flip(1)[:, :SPACE].float()
    basis = basis * basis.gather(0, basis.abs().argmax(0, keepdim=True)).sign()
    captioner.basis = pad(basis, (0, SPACE - basis.shape[1]))
    captioner.picture_mean = normalize(pictures, dim=-1).mean(0)
    points = normalize(texts @ captioner.basis, dim=-1)
    captioner.memory = (127 * points / points.abs().amax(1, keepdim=True)).round().to(torch.int8)
    return points


def _with_words(captioner: Captioner, vocabulary: list[str]) -> Captioner:
    """A copy that also knows the words of `vocabulary`. Its own words keep their numbers."""
    known = set(captioner.vocabulary)
    words = captioner.vocabulary + [word for word in vocabulary if word not in known]
    grown = Captioner(words, len(captioner.basis), len(captioner.memory))
    state = captioner.cpu().state_dict()
    old = state["words"]
    state["words"] = torch.cat([old, old.mean(0) + grown.words.detach()[len(old) :] / 2])
    grown.load_state_dict(state)
    return grown


class CaptionerTraining:
    """Trains a new captioner, or `start` further. `origin` identifies the latter's checkpoint.

    In a new one, `uncaptioned` pictures such as tweets' learn from the texts nearest to them.
    """

    def __init__(
        self,
        context: TrainingContext,
        uncaptioned: list[ImageRef],
        start: Captioner | None,
        origin: str | None,
    ) -> None:
        self._context, recipe = context, context.recipe
        groups = choose_groups(context)
        counts = Counter(w for group, _ in groups for c in group.captions for w in caption_words(c))
        vocabulary = sorted(word for word, count in counts.items() if count >= _RAREST)
        pairs = [(group.photo, group, source) for group, source in groups if group.photo]
        texts = [(group, source) for group, source in groups if not group.photo] or groups
        uncaptioned = [] if start else uncaptioned
        pictures = _whole(context, [photo for photo, _, _ in pairs] + uncaptioned)
        embedded = stacked(context.phrases([group_phrase(group) for group, _ in texts]))
        torch.manual_seed(recipe.seed)
        if start:
            self.captioner = _with_words(start, vocabulary)
            text_points = normalize((embedded - embedded.mean(0)) @ self.captioner.basis, dim=-1)
        else:
            self.captioner = Captioner(vocabulary, pictures.shape[1], len(texts))
            # Tweet pictures are the more varied, so they give the better centre.
            text_points = _lay_out_space(self.captioner, pictures[-len(uncaptioned) :], embedded)
        own_memories = (text_points @ self.captioner.memory_points().T).argmax(1).tolist()
        picture_points = self.captioner.place(pictures)
        self.captioner.to(context.device)
        numbers = {word: number for number, word in enumerate(self.captioner.vocabulary, 1)}

        def target(point: Tensor, group: CaptionGroup, source: CaptionSource) -> CaptionTarget:
            rows = ([numbers.get(w, _SKIPPED) for w in caption_words(c)] for c in group.captions)
            usable = [row for row in rows if source.rare_words or _SKIPPED not in row]
            return CaptionTarget(point, usable, source.per_group, source.repeats)

        self._subjects = subjects = [
            target(point, *text)._replace(memory=memory)
            for point, text, memory in zip(text_points, texts, own_memories, strict=True)
        ]
        for point in picture_points[len(pairs) :]:
            nearest = (text_points @ point).topk(min(_NEIGHBOURS, len(texts))).indices.tolist()
            captions = [caption for index in nearest for caption in subjects[index].captions]
            subjects.append(CaptionTarget(point, captions, 2))
        for point, (_, group, source) in zip(picture_points, pairs, strict=False):
            subjects.append(target(point, group, source))
        sizes = (vocabulary, recipe.captions, len(subjects))
        self._inputs = (recipe.model.picture, recipe.captioner, origin, *sizes)

    def _noisy(self, subjects: list[CaptionTarget]) -> tuple[Tensor, Tensor]:
        """The subjects' points with noise added, and the memory that each must not recall."""
        points = torch.stack([subject.point for subject in subjects]).to(self._context.device)
        own = torch.tensor([subject.memory for subject in subjects], device=points.device)
        noise = torch.where(own < 0, _PICTURE_NOISE, _TEXT_NOISE)[:, None]
        noise = noise * torch.empty_like(noise).uniform_(0.4, 1) * SPACE**-0.5
        return normalize(points + noise * torch.randn_like(points), dim=-1), own

    def _negative_log_likelihood(
        self, points: Tensor, own: Tensor, captions: list[list[int]]
    ) -> Tensor:
        """Each caption's negative log-likelihood, over a typical caption's length."""
        rows = [torch.tensor([END, *caption, END]) for caption in captions]
        words = pad_sequence(rows, batch_first=True, padding_value=_SKIPPED).to(points.device)
        logits = self.captioner(points, words[:, :-1].clamp(min=0), own)
        losses = cross_entropy(logits.flatten(0, 1), words[:, 1:].flatten(), reduction="none")
        return losses.view(len(captions), -1).sum(1) / 12

    def _score(self) -> Scores:
        context = self._context
        scores = {}
        for source in context.recipe.captions:
            if source.dev and source.pictures:
                dev = read_groups(context.path(source.dev), context.image_source(source.pictures))
                wholes = _whole(context, [g.photo for g in dev if g.photo]).to(context.device)
                made = [text for some in wholes.split(64) for text in self.captioner.describe(some)]
                scores[source.dev] = cider_d(made, [group.captions for group in dev])
        return {"score": fmean(scores.values() or [0]), **scores}  # the last epoch wins a tie

    def train_cross_entropy(self) -> list[Scores]:
        """Learn to predict each caption's next word."""
        schedule = self._context.recipe.captioner

        def batches(rng: random.Random, _: int) -> list[list[tuple[CaptionTarget, list[int]]]]:
            rows = [
                (each, caption)
                for each in self._subjects
                for caption in rng.sample(each.captions, min(each.draws, len(each.captions)))
                for _ in range(each.repeats)
            ]
            return length_batches(rows, lambda row: len(row[1]), schedule.batch_size, rng)

        def loss(rows: list[tuple[CaptionTarget, list[int]]]) -> Tensor:
            return self._negative_log_likelihood(
                *self._noisy([row[0] for row in rows]), [row[1] for row in rows]
            )

        stage = self._context.stage("captioner", *self._inputs)
        return fit(stage, self.captioner, schedule, batches, loss, self._score)

    def train_self_critical(self) -> list[Scores]:
        """Favour the decoder's own samples that agree best with a picture's captions.

        This is self-critical sequence training, with one reference a picture to keep it fluent.
        """
        schedule, spell = self._context.recipe.polish, self.captioner.spell
        subjects = [
            subject
            for subject in self._subjects
            if len(subject.captions) >= _REFERENCES and _SKIPPED not in sum(subject.captions, [])
        ]
        if not schedule or not subjects:
            return []
        cider = Cider([[*map(spell, subject.captions)] for subject in subjects])

        def loss(rows: list[CaptionTarget]) -> Tensor:
            self.captioner.eval()  # samples are scored by the model that drew them
            points, own = (part.repeat_interleave(_SAMPLES + 1, 0) for part in self._noisy(rows))
            drawn = self.captioner.sample(points, own)
            weights = torch.full((len(rows), _SAMPLES + 1), _FLUENCY)
            for index, subject in enumerate(rows):
                first = index * (_SAMPLES + 1)
                samples = [*map(spell, drawn[first : first + _SAMPLES])]
                rewards = torch.tensor(cider.scores(samples, [*map(spell, subject.captions)])) / 100
                weights[index, :_SAMPLES] = rewards - rewards.mean()
                drawn[first + _SAMPLES] = subject.captions[torch.randint(len(subject.captions), ())]
            losses = self._negative_log_likelihood(points, own, drawn).view_as(weights)
            return (losses * weights.to(losses.device)).sum(1)

        def batches(rng: random.Random, _: int) -> list[list[CaptionTarget]]:
            return length_batches(subjects, lambda _: 0, schedule.batch_size, rng)

        stage = self._context.stage("polish", schedule, *self._inputs)
        return fit(stage, self.captioner, schedule, batches, loss, self._score)
