"""Labels in a column of CSV files."""

import math
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from pipeline_viz.sources.classes import BadLabel, Classes, class_name
from pipeline_viz.sources.delimited import Row, Table
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import USUAL_NAMES, LabelChoice
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track

_HEADER_WORDS = {*USUAL_NAMES, "id", "path", "file", "filename", "file_name", "image", "name", "text"} - {"y"}
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?")
_COLUMN_NUMBER = re.compile(r"-?\d{1,9}", re.ASCII)


def read(paths: Sequence[Path], choice: LabelChoice) -> Facts:
    classes = Classes()
    counts: list[int] = []
    notes: list[str] = []
    with track("Reading labels", sum(path.stat().st_size for path in paths)) as advance:
        for path in paths:
            table = Table(path, advance)
            start, is_header = _start(table.head, choice.name)
            if not is_header and not any(map(_NUMBER.fullmatch, start.cells)) and not counts:
                notes.append(f"Line {start.line} of {path.name} was read as a sample, not as a header.")
            column = 0
            if choice.wanted:
                column = _label_column(table, start, is_header, choice)
                name = start.cells[column] if is_header and start.cells[column] else str(column)
                notes += choice.notes(f"column {name}")
                choice = choice if choice.name else LabelChoice(name=name)
            counts.append(0)
            for cells in table.cells(start, is_header, [column]):
                counts[-1] += len(cells.columns[0])
                if choice.wanted:
                    encoded = cells.columns[0].dictionary_encode()
                    try:
                        classes.add(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
                    except BadLabel as error:
                        raise InputError(
                            f"column {name}: {error}", path, cells.line_of(error.index)
                        ) from None
    return classes.facts(counts, notes)


def _start(head: list[Row], label_name: str | None) -> tuple[Row, bool]:
    """The table's first row, below any title, and whether it is a header."""
    usual_cells = statistics.median_high(_filled(row) for row in head)
    usual_width = statistics.median_high(len(row.cells) for row in head)
    rows = [row for row in head if 2 * _filled(row) > usual_cells and len(row.cells) >= usual_width - 1]
    words = set(_HEADER_WORDS)
    if label_name and not _COLUMN_NUMBER.fullmatch(label_name):
        words.add(_folded(label_name))
    for row in rows[:10]:
        if row is not rows[0] and any(map(_NUMBER.fullmatch, row.cells)):
            break
        for column, cell in enumerate(row.cells):
            # A class may be called "text" or "target", but then it comes again.
            if _folded(cell) in words and not _recurs(row, column, rows):
                return row, True
    first, *rest = [row for row in rows if not row.cells[0].startswith("# ")] or rows or head
    if len(first.cells) > 3 and first.cells[1:] in (_counting(first, 0), _counting(first, 1)):
        return first, True  # pandas numbers the columns that have no names
    for column, cell in enumerate(first.cells):
        below = [row.cells[column] for row in rest if column < len(row.cells) and row.cells[column]]
        if cell and below and not _NUMBER.fullmatch(cell) and all(map(_NUMBER.fullmatch, below)):
            return first, True
    return first, False


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _folded(cell: str) -> str:
    return cell.removeprefix("# ").casefold().replace(" ", "_")


def _recurs(row: Row, column: int, rows: list[Row]) -> bool:
    others = (other.cells for other in rows if other.cells != row.cells)
    return any(cells[column : column + 1] == row.cells[column : column + 1] for cells in others)


def _counting(row: Row, first: int) -> list[str]:
    """The numbers that would name all columns but the first."""
    if (first and row.cells[0] != "0") or (not first and _NUMBER.fullmatch(row.cells[0])):
        return []
    return [str(number) for number in range(first, first + len(row.cells) - 1)]


def _label_column(table: Table, start: Row, is_header: bool, choice: LabelChoice) -> int:
    width = max(index + 1 for index, cell in enumerate(start.cells) if cell)
    names = [cell.removeprefix("# ") for cell in start.cells[:width]] if is_header else []
    if choice.name is not None and choice.name not in names and _COLUMN_NUMBER.fullmatch(choice.name):
        if not -width <= int(choice.name) < width:
            cause = f"labels: there is no column {choice.name}; they are numbered 0 to {width - 1}"
            raise InputError(cause, table.path, start.line)
        return int(choice.name) % width
    if is_header:
        name = choice.pick("column", dict.fromkeys(names, ""), names, table.path)
        if names.count(name) > 1:
            raise InputError(f"two columns are called {name}; give labels a number", table.path, start.line)
        return names.index(name)
    rows = [row.cells for row in table.head if row.line >= start.line and len(row.cells) >= width]
    plausible = [end for end in sorted({0, width - 1}) if _could_be_classes([cells[end] for cells in rows])]
    if choice.name is None and (width == 1 or _is_label_and_image(width, rows)):
        return 0
    if choice.name is None and len(plausible) == 1:
        return plausible[0]
    raise InputError(
        f"the file has no header, so set labels to a column's number, from 0 to {width - 1}, or to false. "
        f"The first row begins {', '.join(start.cells[:8])[:100]}",
        table.path,
        start.line,
    )


def _could_be_classes(values: list[str]) -> bool:
    try:
        return 2 * len({class_name(value) for value in values}) <= len(values)
    except BadLabel:
        return False


def _is_label_and_image(width: int, rows: list[list[str]]) -> bool:
    """MNIST's layout: a label, then the pixels of a square grey or colour image."""
    pixels = width - 1
    square = any(pixels == depth * math.isqrt(pixels // depth) ** 2 for depth in (1, 3))
    first, last = ({cells[end] for cells in rows} for end in (0, width - 1))
    # A corner pixel that is always black, and a last column of a few values, suggest the label comes last.
    label_last = first == {"0"} and 1 < len(last) <= min(62, len(rows) // 2)
    return pixels >= 64 and square and not label_last and all(map(_NUMBER.fullmatch, first))
