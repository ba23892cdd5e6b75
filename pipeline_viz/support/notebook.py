"""A notebook's cells as plain Python."""

import ast
import json
import re

from pipeline_viz.support.errors import InputError

_PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun")
_TIMED = re.compile(r"(\s*)%time (?=\s*\S)")
_KEPT = re.compile(r"(\s*)%(cd|env) +(\S.*)")
_COMMAND = r"(?:pip|conda|ls|cd|pwd)(?: *$| +-?[\w/~.])"  # IPython takes these without a sign
_MAGIC = re.compile(rf"(\s*)(?:([\w, ]+=\s*)?[%!]|\?|[\w.]+\?\??\s*$|{_COMMAND})")


def code_cells(contents: bytes, path: str) -> dict[int, str]:
    """The text of each code cell, by its place among all cells, from 1."""
    try:
        cells = json.loads(contents)["cells"]
        return {
            number: "".join(cell["source"])
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except json.JSONDecodeError as error:
        raise InputError(f"this is not a notebook: {error.msg}", path, error.lineno, error.colno) from None
    except (KeyError, TypeError, UnicodeDecodeError):
        raise InputError("this is not a notebook in Jupyter's format 4", path) from None


def as_python(cell: str) -> str:
    """The cell without IPython's magics and shell commands. All else keeps its line and column."""
    lines = cell.split("\n")
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if magic := re.match(r"\s*%%(\w+)", lines[first]):
        if magic[1] not in _PYTHON_CELL_MAGICS:
            return "\n" * (len(lines) - 1)
        lines[first] = ""
    # Only a line that Python refuses is a magic: one in a string or in brackets may look the same.
    while (index := _first_refused(lines)) is not None and _MAGIC.match(lines[index]):
        continued = lines[index].rstrip().endswith("\\")
        lines[index] = _in_place_of(lines[index])
        while continued and index + 1 < len(lines):
            index += 1
            continued, lines[index] = lines[index].rstrip().endswith("\\"), ""
    return "\n".join(lines)


def shell_commands(cell: str) -> int:
    """How many of the cell's lines would have run a program."""
    pairs = zip(cell.split("\n"), as_python(cell).split("\n"), strict=True)
    return sum(old != new and old.lstrip().startswith(("!", "%%bash", "%%sh")) for old, new in pairs)


def _first_refused(lines: list[str]) -> int | None:
    """The first line that looks like a magic and begins a statement."""
    for index, line in enumerate(lines):
        if _MAGIC.match(line):
            indent = line[: len(line) - len(line.lstrip())]
            try:
                ast.parse("\n".join([*lines[:index], f"{indent}pass"]))
            except SyntaxError as error:
                if "expected 'except'" not in error.msg:  # which is still to come
                    continue
            return index
    return None


def _in_place_of(line: str) -> str:
    if timed := _TIMED.match(line):
        return f"{timed[1]}if 1: {line[timed.end() :]}"  # as long as "%time "
    if kept := _KEPT.match(line):
        indent, magic, rest = kept.groups()
        if magic == "cd":
            folder = rest.strip().strip("'\"")
            return f"{indent}__import__('os').chdir({folder!r})"
        name, *value = re.split(r"[= ]+", rest.strip(), maxsplit=1)
        if value:
            return f"{indent}__import__('os').environ[{name!r}] = {value[0]!r}"
    found = _MAGIC.match(line)
    assert found
    return f"{found[1]}{found[2]}[]" if found[2] else f"{found[1]}pass"
