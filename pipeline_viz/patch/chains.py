"""A chain of method calls, `ds.shuffle(8).batch(2)`, whose links can be taken out and put in."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pipeline_viz.patch.code import Code
from pipeline_viz.support.text import split_lines

_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_TO_THE_NAME = re.compile(r"((?:[\s\\)]|#[^\r\n]*(?=[\r\n]))*)\.(?:[\s\\]|#[^\r\n]*(?=[\r\n]))*")
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)


@dataclass(frozen=True)
class Link:
    """One call of a chain, with the comments that belong to it."""

    text: Callable[[], str]  # from the method's name on
    indent: str = ""  # of the line on which it started, as its arguments may have lines of their own
    above: tuple[str, ...] = ()
    comment: str = ""  # at the end of its line, with the space before it

    def written(self, indent: str) -> str:
        text = self.text()
        if indent == self.indent or '"""' in text or "'''" in text:
            return text
        first, *rest = split_lines(text)
        return first + "".join(
            indent + line.removeprefix(self.indent) if line.strip() else line for line in rest
        )

    def bare(self) -> "Link":
        return replace(self, above=(), comment="")


@dataclass
class _Entry:
    link: Link
    starts_line: bool
    call: ast.Call | None = None  # None for one that was put in
    lead: str | None = None  # what stood between the last call and its name, while that can stay
    gone: bool = False  # only its comments are left


def receiver(node: ast.AST | None) -> ast.expr | None:
    return node.func.value if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


def _lead(code: Code, call: ast.expr) -> re.Match[str]:
    found = _TO_THE_NAME.match(code.text, code.end(receiver(call) or call))
    assert found
    return found


def _follows_bracket(code: Code, call: ast.expr) -> bool:
    return ")" in _COMMENT.sub("", _lead(code, call)[1])


def outermost(code: Code, node: ast.expr) -> ast.expr:
    """The whole chain that an expression is part of. A bracket around a chain ends it."""
    while isinstance(call := code.parent(code.parent(node) or node), ast.Call) and receiver(call) is node:
        if _follows_bracket(code, call):
            break
        node = call
    return node


class Chain:
    def __init__(self, code: Code, whole: ast.expr) -> None:
        self.code = code
        self.whole = self.head = whole
        self.calls: list[ast.Call] = []
        self._start = code.end(whole)
        while isinstance(call := self.head, ast.Call) and (inner := receiver(call)):
            self.calls.insert(0, call)
            self.head, self._start = inner, code.end(inner)
            if _follows_bracket(code, call):
                lead = _lead(code, call)
                self._start += _COMMENT.sub(lambda found: " " * len(found[0]), lead[1]).rindex(")") + 1
                break
        self._entries: list[_Entry] = []
        self._head_comment = ""
        self._break = ""  # what ends a line of the chain: nothing inside brackets, or a backslash
        self._indent: str | None = None
        self._end = code.end(whole)
        self._read()
        self.is_changed = False

    def _read(self) -> None:
        code, start = self.code, self._start
        for call in self.calls:
            name = _lead(code, call).end()
            lead = code.text[start:name]
            first, *others = split_lines(lead)
            self._note_comment(first)
            if others:
                self._indent = code.indent(name)
                self._break = (
                    found[0]
                    if (found := re.search(r" *\\$", first.rstrip("\r\n"))) and "#" not in first
                    else ""
                )
            above = tuple(line.strip() for line in others if line.lstrip().startswith("#"))
            link = Link(self._quoting(name, code.end(call)), code.indent(name), above)
            self._entries.append(_Entry(link, bool(others), call, lead))
            start = code.end(call)
        if self.takes_comments and _COMMENT.fullmatch(rest := code.after(self._end)):
            self._note_comment(rest)
            self._end += len(rest)

    def _quoting(self, start: int, end: int) -> Callable[[], str]:
        return lambda: self.code.rendered(start, end)

    def _note_comment(self, line: str) -> None:
        if found := _COMMENT.search(line):
            if self._entries:
                self._entries[-1].link = replace(self._entries[-1].link, comment=found[0])
            else:
                self._head_comment = found[0]

    @property
    def takes_comments(self) -> bool:
        """Whether it spans lines inside brackets."""
        return self._indent is not None and not self._break

    @property
    def is_empty(self) -> bool:
        """Whether only its head is left, and no comment."""
        left = (not entry.gone or entry.link.above or entry.link.comment for entry in self._entries)
        return not any(left) and not self._head_comment

    def _index(self, call: ast.expr) -> int:
        return next(index for index, entry in enumerate(self._entries) if entry.call is call)

    def link(self, call: ast.Call) -> Link:
        return self._entries[self._index(call)].link

    def take_out(self, call: ast.Call, with_comments: bool) -> None:
        entry = self._entries[self._index(call)]
        entry.gone = True
        entry.link = entry.link.bare() if with_comments else entry.link
        self._changed()

    def put_in(self, links: Sequence[Link], beside: ast.expr, after: bool) -> None:
        """Beside one of the calls, or after the head."""
        index = self._index(beside) + after if beside in self.calls else 0
        neighbours = self._entries[index : index + 1] or self._entries[-1:]
        starts_line = any(entry.starts_line for entry in neighbours)
        self._entries[index:index] = [_Entry(link, starts_line) for link in links]
        self._changed()

    def _changed(self) -> None:
        if not self.is_changed:
            if not self.calls and not isinstance(self.head, _ATOMS):
                self.code.replace(self.code.start(self.head), self.code.start(self.head), "(")
                self.code.replace(self._start, self._start, ")")
            self.code.replace(self._start, self._end, self._written)
        self.is_changed = True

    def _written(self) -> str:
        code = self.code
        indent = code.indent(self._start)
        new_line = f"{self._break}{code.newline}{self._indent}"
        text, in_comment = self._head_comment, bool(self._head_comment)
        undisturbed = True  # the link before is the one that stood there
        for entry in self._entries:
            link = entry.link
            if entry.gone:
                for comment in (*link.above, *filter(None, [link.comment.strip()])):
                    text, in_comment = text + new_line + comment, True
                undisturbed = False
                continue
            if entry.starts_line or in_comment or link.above:
                indent = link.indent if entry.call and entry.starts_line else self._indent or ""
            if undisturbed and entry.lead is not None:
                first, *others = split_lines(entry.lead)
                text += _COMMENT.sub("", first) + "".join(others)  # that comment is written already
            elif entry.starts_line or in_comment or link.above:
                text += "".join(new_line + line for line in link.above)
                text += f"{self._break}{code.newline}{indent}."
            else:
                text += "."
            text += link.written(indent) + link.comment
            in_comment, undisturbed = bool(link.comment), entry.call is not None
        return text + new_line if in_comment and code.after(self._end).strip() else text
