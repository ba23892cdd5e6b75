"""The one error that bad input raises, and help with wording it."""

import difflib
from collections.abc import Iterable
from os import PathLike


class InputError(ValueError):
    """Bad input. Prints as ``path:line:column: cause``, leaving out what is unknown."""

    def __init__(
        self,
        cause: str,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        self.cause = cause
        self.path = None if path is None else str(path)
        self.line = line
        self.column = column
        place = ":".join(str(part) for part in (self.path, line, column) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)


def unknown(kind: str, word: str, known: Iterable[str]) -> str:
    """Say that `word` is no known `kind`, with the nearest spelling or else the choices."""
    choices = list(known)
    shown = repr(word if len(word) <= 60 else word[:57] + "...")
    nearest = difflib.get_close_matches(word[:200].lower(), choices, n=1)
    nearest = nearest or [choice for choice in choices if word and choice.startswith(word.lower())]
    if nearest:
        return f"unknown {kind} {shown}; did you mean {nearest[0]!r}?"
    if not choices:
        return f"unknown {kind} {shown}; there is none to give"
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    return f"unknown {kind} {shown}; choose from {listed}"
