"""Small jobs on text: lines, plurals, and making it safe to print."""

import re

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """Control characters are spelled out, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda match: " " if match[0] in "\r\n\t" else ascii(match[0])[1:-1], text)


def split_lines(text: str) -> list[str]:
    """With their ends. `str.splitlines` would also cut at form feeds and the like, where editors do not."""
    return _LINE.findall(text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s")
