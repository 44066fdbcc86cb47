"""Run rows through an analyzer in batches, with a post's targets together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice

from tqdm import tqdm

from itmsc import limits
from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.errors import InputError
from itmsc.evaluation.sets import pixels
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inference.posts import Post
from itmsc.inputs.mentions import PLACEHOLDER
from itmsc.inputs.pictures import read_picture
from itmsc.results import Result, TargetResult
from itmsc.runtime.caches import MemoryCache, digest, get_or_compute

_BATCH_POSTS = 32
_CACHED_POSTS = 5000


class CachingAnalyzer(PostAnalyzer):
    """Analyses a post once, however many measures ask for it."""

    @cached_property
    def _outcomes(self) -> MemoryCache:
        return MemoryCache(_CACHED_POSTS)

    def analyze_batch(
        self, posts: Sequence[Post], *, explain: bool = False
    ) -> list[Result | InputError]:
        def key(post: Post) -> bytes:
            picture = b"" if post.image is None else read_picture(post.image).key
            return digest(repr((replace(post, image=None), explain)), picture)

        compute = partial(super().analyze_batch, explain=explain)
        return get_or_compute(self._outcomes, [*map(key, posts)], posts, compute, _BATCH_POSTS)


def analyze_posts(
    analyzer: PostAnalyzer, posts: Iterable[Post], what: str, total: int | None = None
) -> Iterator[Result]:
    """Each post's result, in order. `what` names the progress bar."""
    waiting = iter(tqdm(posts, desc=what, total=total, leave=False, disable=None))
    while batch := list(islice(waiting, _BATCH_POSTS)):
        for outcome in analyzer.analyze_batch(batch):
            if isinstance(outcome, InputError):
                raise outcome
            yield outcome


def _by_post(rows: Sequence[Example]) -> list[list[int]]:
    """The rows that can share one analysis. A `$T$` stands for one target, so it shares none."""
    posts = defaultdict(list)
    for index, row in enumerate(rows):
        post = row.text, row.photo, row.caption, row.picture_text
        posts[index if PLACEHOLDER in row.text else post].append(index)
    size = limits.TARGETS
    return [post[n : n + size] for post in posts.values() for n in range(0, len(post), size)]


def analyze_rows(analyzer: PostAnalyzer, rows: Sequence[Example], what: str) -> list[Result]:
    """One result a row, holding that row's target alone and without its Eq. 8 attention."""
    groups, found = _by_post(rows), {}

    def post(group: list[int]) -> Post:
        first, targets = rows[group[0]], [rows[index].target for index in group]
        return Post(first.text, pixels(first.photo), targets, first.caption, first.picture_text)

    results = analyze_posts(analyzer, map(post, groups), what, len(groups))
    for group, result in zip(groups, results, strict=True):
        for index, target in zip(group, result.targets, strict=True):
            alone = [replace(target, cell_word_attention=None)]
            found[index] = replace(result, targets=alone, similarity=target.similarity)
    return [found[index] for index in range(len(rows))]


def analyze_targets(
    analyzer: PostAnalyzer, rows: Sequence[Example], what: str
) -> list[TargetResult]:
    return [result.targets[0] for result in analyze_rows(analyzer, rows, what)]


def by_label(targets: Iterable[TargetResult]) -> list[list[float]]:
    """Each target's probabilities, in the order of LABELS."""
    return [[target.probabilities[label] for label in LABELS] for target in targets]


def moved(seen: TargetResult, other: TargetResult) -> float:
    """How far the probability of the label first seen has moved, in points."""
    return 100 * abs(other.probabilities[seen.label] - seen.probabilities[seen.label])
