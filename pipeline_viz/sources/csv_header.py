"""Where a CSV source's table begins, and whether it has a header."""

import itertools
import re
import statistics

from pipeline_viz.sources.class_names import MISSING
from pipeline_viz.sources.delimited import Row, Table
from pipeline_viz.sources.labels import USUAL_NAMES
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.numbers import typed_number

_HEADER_WORDS = {*USUAL_NAMES, "id", "path", "file", "filename", "file_name", "image", "name", "text"} - {"y"}
_YEARS = range(1800, 2201)
COLUMN_NUMBER = re.compile(r"-?\d{1,9}", re.ASCII)


def is_figure(cell: str) -> bool:
    """A number, or anything else that has digits and no letters, such as a date."""
    if any(map(str.isalpha, cell)):
        return typed_number(cell) is not None
    return any(map(str.isdigit, cell))


def find_start(head: list[Row], label_name: str | None) -> tuple[Row, bool]:
    """The table's first row, below any title, and whether it is a header."""
    usual_cells = statistics.median_high(_filled(row) for row in head)
    usual_width = statistics.median_high(len(row.cells) for row in head)
    rows = [row for row in head if 2 * _filled(row) > usual_cells and len(row.cells) >= usual_width - 1]
    words = set(_HEADER_WORDS)
    if label_name and not COLUMN_NUMBER.fullmatch(label_name):
        words.add(_folded(label_name))
    for row in rows[:10]:
        if row is not rows[0] and any(map(is_figure, row.cells)):
            break
        for column, cell in enumerate(row.cells):
            # A class may be called "text" or "target", but then it comes again.
            if _folded(cell) in words and not _recurs(row, column, rows):
                return row, True
    first, *rest = [row for row in rows if not row.cells[0].startswith("# ")] or rows or head
    if len(first.cells) > 3 and first.cells[1:] in (_counting(first, 0), _counting(first, 1)):
        return first, True  # pandas numbers the columns that have no names
    if rest and _is_scale(first) and not any(map(_is_scale, rest)):
        return first, True
    # One word among numbers is a bad value, unless it comes first, as the label's name does in "digit,1,2".
    words_above = _words_above_numbers(first, rest)
    numbers = sum(map(is_figure, first.cells))
    return first, 0 in words_above or len(words_above) >= max(1, numbers)


def _is_scale(row: Row) -> bool:
    """Whether the row's numbers go up or down in even steps, as years or wavelengths over columns do."""
    numbers = [number for cell in row.cells if (number := typed_number(cell)) is not None]
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if len(steps) != 1 or steps == {0}:
        return False
    return len(numbers) > 4 or (abs(steps.pop()) <= 10 and all(number in _YEARS for number in numbers))


def _words_above_numbers(row: Row, below: list[Row]) -> list[int]:
    """The columns that hold text in `row`, and only numbers under it."""
    columns = []
    for column, cell in enumerate(row.cells):
        if cell not in MISSING and not is_figure(cell):
            under = [
                cell for other in below for cell in other.cells[column : column + 1] if cell not in MISSING
            ]
            if under and all(map(is_figure, under)):
                columns.append(column)
    return columns


def refuse_units(table: Table, header: Row) -> None:
    rows = [row for row in table.head if row.line > header.line and row.cells != header.cells]
    if len(rows) > 3 and not rows[0].cells[0].startswith("# ") and _is_units(rows[0], rows[1:]):
        raise InputError("this row looks like units or a second header; remove it", table.path, rows[0].line)


def _is_units(row: Row, below: list[Row]) -> bool:
    return not any(map(is_figure, row.cells)) and len(_words_above_numbers(row, below)) > 1


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _folded(cell: str) -> str:
    return cell.removeprefix("# ").casefold().replace(" ", "_")


def _recurs(row: Row, column: int, rows: list[Row]) -> bool:
    others = (other.cells for other in rows if other.cells != row.cells)
    return any(cells[column : column + 1] == row.cells[column : column + 1] for cells in others)


def _counting(row: Row, first: int) -> list[str]:
    """The numbers that would name all columns but the first."""
    if (first and row.cells[0] != "0") or (not first and is_figure(row.cells[0])):
        return []
    return [str(number) for number in range(first, first + len(row.cells) - 1)]
