"""The two layouts of Twitter-2015 and Twitter-2017, which have no usable header."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from itmsc.config import LABELS
from itmsc.data.spreadsheets import RawRow, TextFile
from itmsc.inputs.mentions import PLACEHOLDER

BENCHMARK_COLUMNS = ["text", "target", "image", "label"]


def benchmark_reader(file: TextFile, head: str) -> Callable[[], Iterator[RawRow]] | None:
    """The reader for a file that starts with `head`, if it is in either layout."""
    top = [line.strip() for line in head.split("\n")[:3]] + [""] * 3
    if top[0].startswith("index\t#1 "):
        return partial(_tsv_rows, file)
    if PLACEHOLDER in top[0] and top[2] in ("-1", "0", "1"):
        return partial(_txt_rows, file)
    return None


def _row(number: int, fields: list[str], labels: tuple[str, ...]) -> RawRow:
    """Text, target, image and a label that is one of three numbers."""
    if len(fields) != len(BENCHMARK_COLUMNS) or fields[-1] not in labels:
        return RawRow(number, [" ".join(fields)], "The row is not in the benchmark's layout.")
    return RawRow(number, [*fields[:-1], LABELS[labels.index(fields[-1])]])


def _tsv_rows(file: TextFile) -> Iterator[RawRow]:
    for number, line in islice(file.lines(), 1, None):
        if line.strip():
            fields = [field.strip() for field in line.rstrip().split("\t")]
            yield _row(number, fields[3:] + fields[2:0:-1], ("0", "1", "2"))


def _txt_rows(file: TextFile) -> Iterator[RawRow]:
    lines = ((number, line.strip()) for number, line in file.lines() if line.strip())
    while four := list(islice(lines, 4)):
        fields = [line for _, line in four]
        yield _row(four[0][0], fields[:2] + fields[:1:-1], ("-1", "0", "1"))
