"""Writes changed cells into a notebook's JSON, and touches nothing else."""

import json
import re
from collections.abc import Iterator, Mapping

from pipeline_viz.support.text import split_lines

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s,:]*")


def with_cells(text: str, cells: Mapping[int, str]) -> str:
    listed = list(_values(text, _member(text, text.index("{"), "cells")[0]))
    for number in sorted(cells, reverse=True):
        start, end = _member(text, listed[number - 1][0], "source")
        text = text[:start] + _source(text[start:end], cells[number], text.isascii()) + text[end:]
    return text


def _source(old: str, code: str, ascii_only: bool) -> str:
    """In the old value's form: one string or a list, its layout, and its spelling of unchanged lines."""
    if old.startswith('"'):
        return json.dumps(code, ensure_ascii=ascii_only)
    items = list(_values(old, 0))
    spelt = {json.loads(old[start:end]): old[start:end] for start, end in items}
    opening, closing = old[: items[0][0]], old[items[-1][1] :]
    between = old[items[0][1] : items[1][0]] if len(items) > 1 else f",{opening[1:] or ' '}"
    lines = [spelt.get(line) or json.dumps(line, ensure_ascii=ascii_only) for line in split_lines(code)]
    return opening + between.join(lines) + closing


def _values(text: str, opening: int) -> Iterator[tuple[int, int]]:
    """Where each item of the list at `opening` starts and ends. An object gives keys and values in turn."""
    end = opening + 1
    while (gap := _PUNCTUATION.match(text, end)) and text[gap.end()] not in "]}":
        _, end = _DECODER.raw_decode(text, gap.end())
        yield gap.end(), end


def _member(text: str, opening: int, key: str) -> tuple[int, int]:
    values = _values(text, opening)
    return next(
        value
        for (start, end), value in zip(values, values, strict=True)
        if json.loads(text[start:end]) == key
    )
