"""What the case-study view says about a result, in a figure and in a notebook alike."""

from collections.abc import Mapping

from itmsc.figures.runs import (
    FAINT,
    LOWEST_EFFECT_TOP,
    TextRun,
    bracketed,
    highlighted,
    marked,
    one_line,
    signed,
)
from itmsc.results import Result, TargetResult

Paragraph = list[TextRun]

_DESCRIPTION_CHARACTERS = 600
_SOURCE_NAMES = {"caption": "Caption", "picture_text": "Writing"}


def tweet(result: Result, labelled: bool = True) -> Paragraph:
    def mark(target: TargetResult) -> TextRun:
        if labelled:
            return signed(one_line(target.text), result.label_for(target))
        return bracketed(target.text)

    return marked(result.text, [(t.span, mark(t)) for t in result.targets if not t.whole_post])


def verdict(result: Result, target: TargetResult) -> Paragraph:
    name, label = "Whole post" if target.whole_post else target.text, result.label_for(target)
    return [TextRun(f"{one_line(name)}: ", bold=True), signed(label, label)]


def shares(probabilities: Mapping[str, float]) -> str:
    return " · ".join(f"{label[:3]}. {p:.0%}" for label, p in probabilities.items())


def _similarities_differ(result: Result) -> bool:
    return len({f"{t.similarity:.2f}" for t in result.targets if t.similarity is not None}) > 1


def _picture_effect(result: Result, target: TargetResult) -> TextRun | None:
    if not (verdict := result.picture_verdict(target)):
        return None
    decided = target.label_without_picture != target.label
    return TextRun(verdict, bold=True) if decided else TextRun(verdict, FAINT)


def target_facts(result: Result, target: TargetResult) -> list[Paragraph]:
    facts = []
    if result.english:
        facts += [TextRun(shares(target.probabilities), FAINT), _picture_effect(result, target)]
    if _similarities_differ(result):
        facts.append(TextRun(f"Similarity {target.similarity:.2f}", FAINT))
    facts += [TextRun(note, FAINT) for note in target.notes]
    return [[fact] for fact in facts if fact]


def post_facts(result: Result) -> list[Paragraph]:
    """The caption, the writing, the similarity and the notes."""
    caption = "Generated caption" if result.caption_generated else "Caption"
    facts = {caption: result.caption, "Writing in the picture": result.picture_text}
    if result.similarity is not None:
        name = "Mean similarity" if _similarities_differ(result) else "Similarity"
        facts[name] = f"{result.similarity:.2f}. {result.similarity_note}"
    notes = list(result.notes)
    if not result.english:
        notes.append(
            f"The model reads English only, and this post seems to be “{result.language}”."
        )
    named = [
        [TextRun(f"{name}: ", bold=True), TextRun(one_line(text, _DESCRIPTION_CHARACTERS))]
        for name, text in facts.items()
        if text
    ]
    return named + [[TextRun(note, FAINT)] for note in notes]


def _coloured_words(result: Result, target: TargetResult, effects: list[float]) -> Paragraph:
    words = list(zip(target.words, effects, strict=True))
    top = max([LOWEST_EFFECT_TOP, *map(abs, effects)])
    names = {each.span: each.text for each in result.targets}  # fills a `$T$`
    marks = [
        (word.span, highlighted(one_line(names.get(word.span, word.text)), effect, top))
        for word, effect in words
        if word.span
    ]
    scale = TextRun(f" (full colour is {100 * top:.0f} points)\n", FAINT)
    runs = [*verdict(result, target), scale, *marked(result.text, marks, line_breaks=False)]
    for source, name in _SOURCE_NAMES.items():
        own = [(word.text, effect) for word, effect in words if word.source == source]
        runs += [TextRun(f"\n{name}:", FAINT)] if own else []
        for text, effect in own:
            space = "" if text[0] in ".,;:!?')" and runs[-1].highlight else " "
            runs += [TextRun(space), highlighted(text, effect, top)]
    return runs


def word_effects(result: Result) -> list[Paragraph]:
    """A key, then each target's words coloured by their effect. Empty unless it was measured."""
    coloured = [
        _coloured_words(result, target, target.word_effects.tolist())
        for target in result.targets
        if target.word_effects is not None and result.english
    ]
    key = [
        TextRun("Word effects: ", bold=True),
        highlighted("supports", 1, 1),
        TextRun(" or ", FAINT),
        highlighted("opposes", -1, 1),
        TextRun(" the label, by how far its probability moves without the word.", FAINT),
    ]
    return [key, *coloured] if coloured else []


def credit(name: str, method: str) -> Paragraph:
    return [TextRun(f"Checkpoint: {one_line(name)}. {method}", FAINT)]
