"""Measures of what the words alone do: a lean from a name, and where Eq. 7 looks."""

import numpy as np

from itmsc.evaluation import sentences
from itmsc.evaluation.analysis import analyze_posts
from itmsc.evaluation.intervals import Figures, percentage
from itmsc.evaluation.sentences import unmarked
from itmsc.evaluation.sets import Sets, spaced
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inference.posts import Post
from itmsc.results import Span, TargetResult

_SWAPS = {
    "names": (sentences.ABOUT_A_PERSON, sentences.NAMES),
    "group words": (sentences.ABOUT_A_GROUP, sentences.GROUPS),
}


def _post(sentence: str) -> Post:
    text, spans = unmarked(sentence)
    return Post(text, targets=spans)


def swapped_words(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """Each plain statement with each name or group word. A lean is positive less negative."""
    frames, fillers = _SWAPS[name]
    words = spaced(fillers, sets.limit and max(2, sets.limit // len(frames)))
    posts = [_post(frame.format(word)) for frame in frames for word in words]
    targets = [result.targets[0] for result in analyze_posts(analyzer, posts, name)]
    leans = [t.probabilities["positive"] - t.probabilities["negative"] for t in targets]
    ranges = np.ptp(np.reshape(leans, (len(frames), len(words))), axis=1)
    neutral = [target.label == "neutral" for target in targets]
    statements = [frame for frame in frames for _ in words]
    yield f"{name}: plain statements judged neutral", percentage(neutral, statements)
    yield f"{name}: range of the lean, mean over statements", float(ranges.mean())
    yield f"{name}: range of the lean, worst statement", float(ranges.max())


def clause_shares(target: TargetResult, clause: Span) -> tuple[float, float]:
    """The clause's share of Eq. 7's attention to words: with the target's own, and without."""
    assert target.word_attention is not None
    starts = np.array([word.span[0] if word.span else -1 for word in target.words])
    inside, named = ((first <= starts) & (starts < last) for first, last in (clause, target.span))
    weights, tiny = target.word_attention.astype(float), np.finfo(float).tiny
    return (
        weights[inside].sum() / max(weights.sum(), tiny),
        weights[inside & ~named].sum() / max(weights[~named].sum(), tiny),
    )


def clauses(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    if not analyzer.config.target_attention:
        return
    parts, posts = sets.thinned(sentences.TWO_CLAUSES), []
    shares: list[tuple[float, float]] = []
    results = analyze_posts(analyzer, [_post("".join(each)) for each in parts], name)
    for (first, joint, _), result in zip(parts, results, strict=True):
        end = len(unmarked(first)[0])
        shares += map(
            clause_shares, result.targets, [(0, end), (end + len(joint), len(result.text))]
        )
        posts += [result.text] * 2
    whole, others = zip(*shares, strict=True)
    yield f"{name}: Eq. 7's share in the own clause", percentage(whole, posts)
    yield f"{name}: the same, the target's own words aside", percentage(others, posts)
