"""Count a job's labels by target, and everything that it could not judge."""

from collections import Counter
from collections.abc import Iterable

from itmsc.bulk.brands import Brand
from itmsc.bulk.rows import NOT_ENGLISH, Findings
from itmsc.config import LABELS
from itmsc.data.records import Record

_ERRORS_SHOWN = 3


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Summary:
    """A brand has its counts even if no post mentions it. Letter case makes no second target."""

    def __init__(self, brands: Iterable[Brand] = ()) -> None:
        self.posts = self.rows = self.errors = self.missing_pictures = 0
        self.not_judged: Counter[str] = Counter()  # posts, by cause
        self.first_errors: list[str] = []
        self._targets = {b.name.casefold(): (b.name, Counter[str]()) for b in brands}

    def add(self, record: Record, findings: Findings) -> None:
        self.posts += 1
        self.rows += len(findings.rows)
        self.missing_pictures += findings.missing_pictures
        errors = [row["error"] for row in findings.rows if row.get("error")]
        self.errors += len(errors)
        if errors and len(self.first_errors) < _ERRORS_SHOWN:
            self.first_errors.append(f"{record.place}: {errors[0]}")
        judged = [row for row in findings.rows if row.get("label") in LABELS]
        for row in judged:
            name = row["target"]
            self._targets.setdefault(name.casefold(), (name, Counter()))[1][row["label"]] += 1
        if not judged:
            foreign = any(row.get("label") == NOT_ENGLISH for row in findings.rows)
            cause = NOT_ENGLISH if foreign else "with an error" if errors else "with no mention"
            self.not_judged[cause] += 1

    def targets(self) -> list[tuple[str, Counter[str]]]:
        """Each target's counts of labels, the most mentioned first."""
        return sorted(self._targets.values(), key=lambda target: -target[1].total())

    @property
    def problems(self) -> str:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.not_judged.most_common())
        return (
            f"{_counted(self.errors, 'error')}, "
            f"{_counted(self.missing_pictures, 'missing or unusable picture')}, "
            f"{self.not_judged.total():,} of {_counted(self.posts, 'post')} not judged"
            + (f" ({causes})." if causes else ".")
        )
