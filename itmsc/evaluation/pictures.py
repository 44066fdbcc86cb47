"""Measures of whether the picture decides when the words give no opinion."""

import random
from dataclasses import replace
from itertools import cycle
from statistics import mean

from itmsc.config import GRID, LABELS
from itmsc.evaluation import sentences
from itmsc.evaluation.analysis import analyze_posts, moved
from itmsc.evaluation.drawing import STYLES, draw_writing, overlaid
from itmsc.evaluation.intervals import (
    Figures,
    bootstrap,
    confusion_counts,
    mean_recall,
    percentage,
)
from itmsc.evaluation.sentences import unmarked
from itmsc.evaluation.sets import RatedPhoto, Sets, spaced
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inference.posts import Post
from itmsc.inputs.boxes import coverage
from itmsc.results import TargetResult

_NEUTRAL = LABELS.index("neutral")
_OVERLAID_PICTURES = 40
# The left and the right half. The middle column shows both, so it is hidden with either.
_HALVES = [
    [(row, column) for row in range(GRID) for column in columns]
    for columns in (range(GRID // 2 + 1), range(GRID // 2, GRID))
]


def _targets(analyzer: PostAnalyzer, posts: list[Post], what: str) -> list[list[TargetResult]]:
    return [result.targets for result in analyze_posts(analyzer, posts, what)]


def _called(picture: RatedPhoto, rng: random.Random) -> str:
    """Words for what the picture shows, with none from its theme."""
    theme = picture.theme.split()
    return rng.choice([s for s in sentences.SHOWN[picture.kind] if not any(w in s for w in theme)])


def _plain_post(picture: RatedPhoto, frames: tuple[str, ...]) -> Post:
    rng = random.Random(picture.photo.name + frames[0])
    text, spans = unmarked(rng.choice(frames).format(shown=_called(picture, rng)))
    return Post(text[0].upper() + text[1:], picture.photo.read(), spans)


def plain_sentences(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """Each rated picture with two sentences, one of which also names something not shown."""
    pictures = sets.thinned(sets.rated_pictures())
    alone, paired = (
        _targets(analyzer, [_plain_post(picture, frames) for picture in pictures], name)
        for frames in (sentences.PLAIN, sentences.PLAIN_WITH_SECOND)
    )
    guesses = [LABELS.index(targets[0].label) for targets in alone + paired]
    counts = confusion_counts([picture.label for picture in pictures] * 2, guesses, pictures * 2)
    yield f"{name}, plain sentences: mean recall", bootstrap(counts, mean_recall)
    neutral = [second.label == "neutral" for _, second in paired]
    yield f"{name}, a second target not shown: stays neutral", percentage(neutral)


def _side_by_side(sets: Sets) -> list[tuple[Post, list[RatedPhoto]]]:
    """Each person beside a scene of the opposite valence, once on each side.

    A post's targets are in the order of its pictures, whatever their order in the sentence.
    """
    rated = [picture for picture in sets.rated_pictures() if picture.label != _NEUTRAL]
    rng, posts = random.Random(0), []
    for person in (picture for picture in rated if picture.kind == "person"):
        scenes = [each for each in rated if each.kind == "scenery" and each.label != person.label]
        for step in (1, -1) if scenes else ():
            pair = [person, rng.choice(scenes)][::step]
            frame = rng.choice(sentences.PERSON_AND_SCENE)
            text, spans = unmarked(frame.format(**{p.kind: _called(p, rng) for p in pair}))
            if frame.index(pair[0].kind) > frame.index(pair[1].kind):
                spans.reverse()
            posts.append((Post(text, [picture.photo.read() for picture in pair], spans), pair))
    return sets.thinned(posts)


def halves(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    cases, what = _side_by_side(sets), f"{name}, a person beside a scene"
    if not cases:
        return
    posts = [post for post, _ in cases]
    seen = _targets(analyzer, posts, what)
    right = [
        targets[side].label == LABELS[pair[side].label]
        for targets, (_, pair) in zip(seen, cases, strict=True)
        for side in (0, 1)
    ]
    numbers = [number for number in range(len(posts)) for _ in (0, 1)]
    yield f"{what}: own half's label", percentage(right, numbers)
    if seen[0][0].attention is None:
        return
    hidden = [_targets(analyzer, [replace(p, hide=half) for p in posts], what) for half in _HALVES]
    own, other = (
        mean(
            moved(seen[number][side], hidden[side ^ opposite][number][side])
            for number in range(len(posts))
            for side in (0, 1)
        )
        for opposite in (0, 1)
    )
    yield f"{name}, own half hidden: points moved", own
    yield f"{name}, other half hidden: points moved", other
    if other:
        yield f"{name}, own half hidden against the other: ratio", own / other


def _name_found(target: TargetResult, covered: list[bool]) -> bool:
    return not target.absent and any(covered[r * GRID + c] for r, c in target.hottest_cells(1))


def writing(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """A tweet that only names a brand, with a picture whose writing gives the label."""
    written = [(label, words) for label, each in sentences.WRITTEN.items() for words in each]
    cases = sets.thinned(list(zip(written * 2, cycle(STYLES))))
    rng, posts, boxes = random.Random(0), [], []
    for (_, words), style in cases:
        brand = rng.choice(sentences.BRANDS)
        text, spans = unmarked(rng.choice(sentences.ABOUT_A_BRAND).format(brand))
        drawing = draw_writing(words.format(brand), brand, style, rng)
        posts.append(Post(text, drawing.content, spans))
        boxes.append(drawing.name_boxes)
    parts: dict[str, list[bool]] = {}
    found = _targets(analyzer, posts, name)
    for ((label, _), style), [target], named in zip(cases, found, boxes, strict=True):
        opinions = ["an opinion: accuracy", f"an opinion in a {style}: accuracy"]
        for part in ["a notice: stays neutral"] if label == "neutral" else opinions:
            parts.setdefault(part, []).append(target.label == label)
        if named and target.attention is not None:
            located = _name_found(target, (coverage(named) > 0).tolist())
            parts.setdefault("a name: hit and said to be in the picture", []).append(located)
    for part in sorted(parts):
        yield f"{name}, {part}", percentage(parts[part])


def watermarks(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """Plain sentences again, after a watermark or a status bar is drawn on the picture."""
    pictures, rng = (
        spaced(sets.thinned(sets.rated_pictures()), _OVERLAID_PICTURES),
        random.Random(0),
    )
    clean, marked = [_plain_post(picture, sentences.PLAIN) for picture in pictures], []
    for post, picture, bar in zip(clean, pictures, cycle((False, True))):
        words = rng.choice(sentences.STATUS_BARS if bar else sentences.WATERMARKS)
        marked.append(replace(post, image=overlaid(picture.photo.read(), words, bar, rng)))
    before, after = ([t for [t] in _targets(analyzer, posts, name)] for posts in (clean, marked))
    what = f"{name}, a watermark or status bar"
    kept = [first.label == second.label for first, second in zip(before, after, strict=True)]
    yield f"{what}: label unchanged", percentage(kept)
    yield f"{what}: points moved", mean(map(moved, before, after))
