"""Labels in a column of CSV files."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline_viz.sources.class_names import BadLabel, class_name
from pipeline_viz.sources.classes import Classes
from pipeline_viz.sources.csv_header import COLUMN_NUMBER, find_start, is_figure, refuse_units
from pipeline_viz.sources.delimited import Row, Table
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import LabelChoice
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


def read(paths: Sequence[Path], choice: LabelChoice) -> Facts:
    classes = Classes()
    counts: list[int] = []
    notes: list[str] = []
    not_utf8: list[str] = []
    with track("Reading labels", sum(path.stat().st_size for path in paths)) as advance:
        for path in paths:
            table = Table(path, advance)
            start, is_header = find_start(table.head, choice.name)
            if not is_header and not counts and not all(map(is_figure, filter(None, start.cells))):
                notes.append(f"Line {start.line} of {path.name} was read as a sample, not as a header.")
            if table.codec == "cp1252":
                not_utf8.append(path.name)
            if is_header:
                refuse_units(table, start)
            column = None
            if choice.wanted:
                column = _label_column(table, start, is_header, choice)
                name = _column_name(start, is_header, column)
                notes += choice.notes(f"column {name}")
                choice = choice if choice.name else replace(choice, name=name)
            counts.append(_read_rows(table, start, is_header, column, classes))
    facts = classes.facts(counts, notes)
    if not_utf8 and (accented := [name for name in facts.class_names if not name.isascii()]):
        note = f"{not_utf8[0]} is not UTF-8, so it was read as Windows-1252. One label is {accented[0]!r}."
        return replace(facts, notes=(*facts.notes, note))
    return facts


def _read_rows(table: Table, start: Row, is_header: bool, column: int | None, classes: Classes) -> int:
    """Count the rows, and add the labels in `column`."""
    count, last = 0, None
    for cells in table.cells(start, is_header, [column, 0] if column else [0]):
        if len(cells.columns[0]):
            count, last = count + len(cells.columns[0]), cells
        if column is not None:
            encoded = cells.columns[0].dictionary_encode()
            try:
                classes.add(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
            except BadLabel as error:
                cause = f"column {_column_name(start, is_header, column)}: {error}"
                raise InputError(cause, table.path, cells.line_of(error.index)) from None
    is_class = any(_TOTAL.fullmatch(row.cells[0]) for row in table.head[:-1])
    if last and not is_class and _TOTAL.fullmatch(last.columns[-1][-1].as_py().strip()):
        line = last.line_of(len(last.columns[0]) - 1)
        raise InputError("this row looks like a total, not a sample; remove it", table.path, line)
    return count


def _column_name(start: Row, is_header: bool, column: int) -> str:
    return (is_header and start.cells[column].removeprefix("# ")) or str(column)


def _label_column(table: Table, start: Row, is_header: bool, choice: LabelChoice) -> int:
    width = max(index + 1 for index, cell in enumerate(start.cells) if cell)
    names = [cell.removeprefix("# ") for cell in start.cells[:width]] if is_header else []
    if choice.name is not None and choice.name not in names and COLUMN_NUMBER.fullmatch(choice.name):
        if not -width <= int(choice.name) < width:
            cause = f"{choice.key}: there is no column {choice.name}; they are numbered 0 to {width - 1}"
            raise InputError(cause, table.path, start.line)
        return int(choice.name) % width
    if is_header:
        name = choice.pick("column", dict.fromkeys(names, ""), names, table.path)
        if names.count(name) > 1:
            cause = f"two columns are called {name}; give {choice.key} a number"
            raise InputError(cause, table.path, start.line)
        return names.index(name)
    rows = [row.cells for row in table.head if row.line >= start.line and len(row.cells) >= width]
    plausible = [end for end in sorted({0, width - 1}) if _could_be_classes([cells[end] for cells in rows])]
    if choice.name is None and (width == 1 or _is_label_and_image(width, rows)):
        return 0
    if choice.name is None and len(plausible) == 1:
        return plausible[0]
    or_none = ", or to false" if choice.key == "labels" else ""
    raise InputError(
        f"the file has no header, so set {choice.key} to a column's number, from 0 to {width - 1}{or_none}. "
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
    return pixels >= 64 and square and not label_last and all(map(is_figure, first))
