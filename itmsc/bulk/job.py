"""Run the records of a table through an analyzer, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from itmsc.bulk.brands import Brand
from itmsc.bulk.plans import Pictures, Plan, Subject, find_subjects
from itmsc.bulk.rows import (
    NOT_ENGLISH,
    WHOLE_POST,
    Findings,
    Row,
    failure,
    judged,
    result_columns,
    unjudged,
)
from itmsc.data.images import ImageSource
from itmsc.data.records import Record
from itmsc.data.tables import how_to_name
from itmsc.errors import InputError, PictureError
from itmsc.inference.posts import Post
from itmsc.inputs.language import ENGLISH, detect_language
from itmsc.inputs.links import refuse_bare_links
from itmsc.results import Result

AnalyzeBatch = Callable[..., list[Result | InputError]]  # an analyzer's `analyze_batch`

# The analyzer batches a chunk's targets by length, so it needs many. Pictures take memory instead.
CHUNK = 64
_PICTURE_WEIGHT = 8  # in posts


def require_picture_column(roles: Mapping[str, str]) -> None:
    """For when the user has given pictures, which would otherwise be ignored."""
    if "image" not in roles:
        raise InputError(f"Pictures were given, but no column names them. {how_to_name('image')}")


@dataclass(frozen=True)
class Job:
    """`brands` are followed across all posts, in place of each row's own target."""

    image_source: ImageSource | None = None
    brands: Sequence[Brand] = ()
    explain: bool = False
    any_language: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return result_columns(self.explain)

    def plan(self, record: Record) -> Plan:
        try:
            if record.error:
                raise InputError(record.error)
            text, subjects = find_subjects(record, self.brands)
            caption, writing = record.text("caption"), record.text("picture_text")
        except InputError as error:
            return Plan(Post(""), [Subject(None, row=failure(None, error))])
        post = Post(text, caption=caption, picture_text=writing)
        plan = Plan(post, subjects, detect_language(text))
        if plan.language != ENGLISH and not self.any_language:
            plan.set_aside(partial(unjudged, label=NOT_ENGLISH), WHOLE_POST)
        if plan.needs_model:
            plan.pictures = Pictures.read(record, self.image_source)
            plan.picture_digest = plan.pictures.digest()
            if not plan.pictures.contents:
                _refuse_bare_links(plan)
        return plan

    def still_holds(self, record: Record, findings: Findings) -> bool:
        """Whether the pictures behind earlier findings are as they were."""
        digest = findings.picture_digest
        return digest is None or digest == Pictures.read(record, self.image_source).digest()

    def run(
        self, analyze_batch: AnalyzeBatch, records: Iterable[Record], chunk: int = CHUNK
    ) -> Iterator[tuple[Record, Findings]]:
        """Each record with its findings, in order. A bad record never stops the others."""
        analyze = partial(analyze_batch, explain=self.explain)
        for planned in self._chunks(records, chunk):
            posts = [plan.posts() for _, plan in planned]
            together = [post for each in posts for post in each]
            outcomes = iter(analyze(together) if together else ())
            for (record, plan), each in zip(planned, posts, strict=True):
                own = list(islice(outcomes, len(each)))
                if any(isinstance(outcome, PictureError) for outcome in own):
                    plan.pictures.drop_broken()
                    own = analyze(plan.posts())
                rows = [row | {"language": plan.language} for row in _rows(plan, own)]
                yield record, Findings(rows, len(plan.pictures.problems), plan.picture_digest)

    def _chunks(self, records: Iterable[Record], size: int) -> Iterator[list[tuple[Record, Plan]]]:
        planned, weight = [], 0
        for record in records:
            plan = self.plan(record)
            planned.append((record, plan))
            mentions = sum(len(subject.mentions) for subject in plan.subjects)
            weight += max(1, mentions, _PICTURE_WEIGHT * len(plan.pictures.contents))
            if weight >= size:
                yield planned
                planned, weight = [], 0
        yield planned


def _refuse_bare_links(plan: Plan) -> None:
    try:
        refuse_bare_links(plan.post.text)
    except InputError as error:
        plan.set_aside(partial(failure, error=error))


def _rows(plan: Plan, outcomes: list[Result | InputError]) -> list[Row]:
    if errors := [outcome for outcome in outcomes if isinstance(outcome, InputError)]:
        return [s.row or failure(s.name, errors[0]) for s in plan.subjects or [Subject(None)]]
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    found, notes = (target for result in results for target in result.targets), plan.pictures.notes
    if not plan.subjects:
        return [judged(None, results[0], [target], notes) for target in found]
    return [
        s.row or judged(s.name, results[0], list(islice(found, len(s.mentions))), notes + s.notes)
        for s in plan.subjects
    ]
