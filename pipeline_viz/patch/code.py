"""One module or cell: its text, its syntax tree, and the replacements that are to be made in it."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pipeline_viz.support.text import split_lines

Node = ast.expr | ast.stmt | ast.keyword | ast.arg
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass(frozen=True)
class _Replacement:
    start: int
    end: int
    text: Callable[[], str]  # made last of all, as it may quote text in which something else is replaced


class Code:
    """Places are offsets in the unchanged text, so no replacement shifts another."""

    def __init__(self, path: str, text: str, python: str, cell: int | None = None) -> None:
        self.path = path
        self.text = text
        self.cell = cell
        self.tree = ast.parse(python)
        self._lines = split_lines(text)
        self._starts = list(itertools.accumulate(map(len, self._lines), initial=0))
        self._parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self._replacements: list[_Replacement] = []
        ending = re.search(r"\r\n|\r|\n", text)
        self.newline = ending[0] if ending else "\n"

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)

    def _offset(self, line: int, byte: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:byte].decode())

    def source(self, node: Node) -> str:
        return self.text[self.start(node) : self.end(node)]

    def ending_at(self, line: int, column: int) -> list[ast.expr]:
        """The expressions that end just before this column, the outermost first."""
        nodes = (
            node for node in ast.walk(self.tree) if isinstance(node, ast.expr) and node.end_lineno == line
        )
        return [node for node in nodes if self.end(node) == self._starts[line - 1] + column - 1]

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def function(self, node: ast.AST) -> Function | None:
        return next((each for each in self.ancestors(node) if isinstance(each, Function)), None)

    def line_start(self, offset: int) -> int:
        return max(self.text.rfind("\n", 0, offset), self.text.rfind("\r", 0, offset)) + 1

    def line_end(self, offset: int) -> int:
        """Before the line break."""
        return offset + len(re.split(r"[\r\n]", self.text[offset:], maxsplit=1)[0])

    def next_line(self, offset: int) -> int:
        end = self.line_end(offset)
        return min(end + (2 if self.text.startswith("\r\n", end) else 1), len(self.text))

    def before(self, offset: int) -> str:
        """What stands before the offset in its line."""
        return self.text[self.line_start(offset) : offset]

    def after(self, offset: int) -> str:
        return self.text[offset : self.line_end(offset)]

    def indent(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : self.line_end(offset)]
        return line[: len(line) - len(line.lstrip())]

    def has_own_lines(self, node: Node) -> bool:
        return not self.before(self.start(node)).strip() and self.after(self.end(node)).strip()[:1] in (
            "",
            "#",
        )

    def comments_above(self, statement: ast.stmt) -> int:
        """Where the comment lines start that stand directly above a statement, at its indent."""
        line, indent = statement.lineno - 1, self.indent(self.start(statement))
        others = (each for each in ast.walk(self.tree) if isinstance(each, ast.stmt))
        floor = max((each.end_lineno or 0 for each in others if (each.end_lineno or 0) <= line), default=line)
        while line > floor and self._lines[line - 1].startswith(f"{indent}#"):
            line -= 1
        return self._starts[line]

    def replace(self, start: int, end: int, text: str | Callable[[], str]) -> None:
        self._replacements.append(_Replacement(start, end, text if callable(text) else lambda: text))

    def rendered(self, start: int = 0, end: int | None = None) -> str:
        """A stretch of the text with its replacements made, but for those that start where it does."""
        inside = [
            each
            for each in self._replacements
            if end is None or (start < each.start < end and each.end <= end)
        ]
        parts = []
        for each in sorted(inside, key=lambda each: (each.start, each.end > each.start, -each.end)):
            if each.start >= start:  # or else it lies within the last one
                parts += [self.text[start : each.start], each.text()]
                start = each.end
        return "".join(parts) + self.text[start:end]


@dataclass(frozen=True)
class Call:
    code: Code
    node: ast.Call

    @property
    def name(self) -> str:
        """Of the function or method, without what it belongs to."""
        function = self.node.func
        return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
