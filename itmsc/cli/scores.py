"""Print scores as lines and tables, or as one flat JSON object."""

import json
from collections.abc import Iterator

from itmsc.cli.terminal import printable
from itmsc.evaluation.intervals import Estimate, interval_text
from itmsc.evaluation.scoring import Grid, Report

_NAME_WIDTH = 66
_GROUP_CHARACTERS = 40


def _number(name: str, value: float) -> str:
    if isinstance(value, int):
        return str(value)
    if name.endswith("paired p"):
        return f"{value:.2g}"
    fraction = any(word in name for word in ("calibration error", "AUROC", "range of the lean"))
    return f"{value:.{3 if fraction else 2 if name.endswith('moved') else 1}f}"


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _grid_lines(grid: Grid) -> Iterator[str]:
    columns = list(next(iter(grid.cells.values())))
    rows = [[_one_line(grid.title), *columns]]
    for name, cells in grid.cells.items():
        shown = (f"{_number(c, cells[c])} {interval_text(cells[c])}".strip() for c in columns)
        rows.append([f"  {_one_line(name[:_GROUP_CHARACTERS])}", *shown])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *values in rows:
        yield "   ".join([name.ljust(widths[0]), *map(str.rjust, values, widths[1:])])


def print_scores(report: Report) -> int:
    """Prints each as it comes, and returns how many there were."""
    count, after_grid = 0, False
    for item in report:
        if isinstance(item, Grid):
            print("", *_grid_lines(item), sep="\n", flush=True)
        else:
            line = (
                f"{_one_line(item[0]):<{_NAME_WIDTH}}{_number(*item):>8}  {interval_text(item[1])}"
            )
            print("\n" * after_grid + line.rstrip(), flush=True)
        count, after_grid = count + 1, isinstance(item, Grid)
    return count


def _figures(report: Report) -> Iterator[tuple[str, float]]:
    for item in report:
        if isinstance(item, Grid):
            for row, cells in item.cells.items():
                yield from ((f"{item.title}, {row}: {name}", cells[name]) for name in cells)
        else:
            yield item


def print_json(report: Report) -> int:
    figures = {}
    for name, value in _figures(report):
        figures[name] = value
        if isinstance(value, Estimate):
            figures |= {f"{name}, 95% low": value.low, f"{name}, 95% high": value.high}
    if figures:
        print(json.dumps(figures, indent=1))
    return len(figures)
