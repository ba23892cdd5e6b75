"""Takes ops out of the user's code and puts them in: as links of a chain, or as `ds = ds.op()` statements."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pipeline_viz.model.edits import Inapplicable
from pipeline_viz.patch.chains import Chain, Link, outermost, receiver
from pipeline_viz.patch.code import Call, Code
from pipeline_viz.patch.names import Occurrence
from pipeline_viz.support.text import split_lines


@dataclass(frozen=True)
class InChain:
    """Just before a method call, or just after any expression that gives a dataset."""

    code: Code
    node: ast.expr
    after: bool


@dataclass(frozen=True)
class BetweenStatements:
    code: Code
    node: ast.stmt
    after: bool
    variable: str  # that holds the dataset there


Point = InChain | BetweenStatements


def place_of(point: Point) -> Occurrence:
    """Where the names of an op at this point are looked up."""
    if isinstance(point, BetweenStatements) and point.after:
        return Occurrence(
            point.code,
            next(node for node in ast.walk(point.node) if isinstance(getattr(node, "ctx", None), ast.Store)),
        )
    return Occurrence(point.code, point.node)


def own_statement(call: Call) -> tuple[ast.Assign, str] | None:
    """The statement `ds = ds.op(...)` and its variable, if the call is all that it does."""
    statement, dataset = call.code.parent(call.node), receiver(call.node)
    if isinstance(statement, ast.Assign) and dataset and _sets_only(call.code, statement, dataset):
        # One in brackets, or with its call on the next line, is laid out as a chain.
        is_plain = (
            call.code.end(statement) == call.code.end(call.node)
            and call.node.func.end_lineno == statement.lineno
        )
        return (statement, ast.unparse(dataset)) if is_plain else None
    return None


def _sets_only(code: Code, statement: ast.Assign, variable: ast.expr) -> bool:
    if "#" in code.text[code.start(statement) : code.start(variable)]:
        return False
    return code.has_own_lines(statement) and list(map(ast.unparse, statement.targets)) == [
        ast.unparse(variable)
    ]


def own_condition(call: Call) -> ast.If | None:
    """The `if` that holds nothing but the call's own statement."""
    own = own_statement(call)
    parent = own and call.code.parent(own[0])
    if isinstance(parent, ast.If) and len(parent.body) == 1 and not parent.orelse:
        return None if call.code.source(parent).startswith("elif") else parent
    return None


def beside(call: Call, after: bool) -> Point:
    if own := own_statement(call):
        return BetweenStatements(call.code, own[0], after, own[1])
    return InChain(call.code, call.node, after)


def as_statement(point: Point) -> BetweenStatements | None:
    """The same point as a place for a statement, where it is at the start or the end of one."""
    if isinstance(point, BetweenStatements):
        return point
    code, statement = point.code, point.code.parent(outermost(point.code, point.node))
    if not isinstance(statement, ast.Assign | ast.Return) or not code.has_own_lines(statement):
        return None
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    if point.after:
        is_last = statement.value is point.node and isinstance(target, ast.Name | ast.Attribute)
        return BetweenStatements(code, statement, True, ast.unparse(target)) if is_last and target else None
    dataset = receiver(point.node)
    if isinstance(dataset, ast.Name) and (target is None or ast.unparse(target) == dataset.id):
        return BetweenStatements(code, statement, False, dataset.id)
    return None


def conditions(code: Code, node: ast.AST) -> list[str]:
    """What must hold, within its function, for a piece of code to run."""
    found = []
    for parent in code.ancestors(node):
        if parent is code.function(node):
            break
        if isinstance(parent, ast.If | ast.IfExp) and "__name__" not in ast.unparse(parent.test):
            body = parent.body if isinstance(parent, ast.If) else [parent.body]
            holds = any(each in body for each in (node, *code.ancestors(node)))
            found.append(f"{ast.unparse(parent.test)} is {holds}")
    return found


class CodeLayout:
    def __init__(self) -> None:
        self._chains: dict[ast.expr, Chain] = {}
        self._filled: set[ast.AST | None] = set()  # blocks that have gained a statement
        self._reserved: set[ast.expr] = set()
        self._removed: set[ast.stmt] = set()

    def _chain(self, code: Code, node: ast.expr) -> Chain:
        whole = outermost(code, node)
        if whole in self._reserved:
            raise Inapplicable("one chain would need two kinds of change")
        if whole not in self._chains:
            self._chains[whole] = Chain(code, whole)
        return self._chains[whole]

    def reserve(self, whole: ast.expr) -> None:
        """For a chain that is written anew as a whole, so that no link can also be moved in it."""
        if whole in self._reserved or (whole in self._chains and self._chains[whole].is_changed):
            raise Inapplicable("one chain would need two kinds of change")
        self._reserved.add(whole)

    def takes_comments(self, point: Point) -> bool:
        return isinstance(point, BetweenStatements) or self._chain(point.code, point.node).takes_comments

    def link(self, call: Call) -> Link:
        code, link = call.code, self._chain(call.code, call.node).link(call.node)
        if own := own_statement(call):
            above = code.text[code.comments_above(own[0]) : code.line_start(code.start(own[0]))]
            lines = tuple(line.strip() for line in split_lines(above))
            return replace(link, above=lines, comment=code.after(code.end(own[0])).rstrip())
        return link

    def put_in(self, links: Sequence[Link], point: Point) -> None:
        if isinstance(point, InChain):
            self._chain(point.code, point.node).put_in(links, point.node, point.after)
            return
        indent, name = point.code.indent(point.code.start(point.node)), point.variable

        def lines() -> list[str]:
            return [
                indent + line
                for link in links
                for line in (*link.above, f"{name} = {name}.{link.written(indent)}{link.comment}")
            ]

        self.add_lines(point, lambda: point.code.newline.join(lines()))

    def move_condition(self, code: Code, condition: ast.If, point: BetweenStatements) -> None:
        """Move a whole `if` within its block."""
        start, end = code.comments_above(condition), code.line_end(code.end(condition))
        self.add_lines(point, lambda: code.rendered(start, end))
        self._remove_statement(code, condition, with_comments=True)

    def add_lines(self, point: BetweenStatements, text: Callable[[], str]) -> None:
        code = point.code
        self._filled.add(code.parent(point.node))
        at = code.next_line(code.end(point.node)) if point.after else code.comments_above(point.node)
        if at == len(code.text) and not code.text.endswith(("\n", "\r")):
            code.replace(at, at, lambda: code.newline + text())
        else:
            code.replace(at, at, lambda: text() + code.newline)

    def take_out(self, call: Call, with_comments: bool) -> None:
        """Comments that do not go along stay where they are."""
        code, own = call.code, own_statement(call)
        if not own:
            chain = self._chain(code, call.node)
            chain.take_out(call.node, with_comments)
            statement = code.parent(chain.whole)
            if (
                chain.is_empty
                and isinstance(statement, ast.Assign)
                and _sets_only(code, statement, chain.head)
            ):
                self._remove_statement(code, statement, with_comments=False)  # it would read `ds = ds`
            return
        condition = own_condition(call)
        is_plain = condition and "#" not in code.text[code.start(condition) : code.start(own[0])]
        goes_too = condition and is_plain and condition not in self._filled
        self._remove_statement(code, condition if condition and goes_too else own[0], with_comments)

    def _remove_statement(self, code: Code, statement: ast.stmt, with_comments: bool) -> None:
        start, end, parent = code.start(statement), code.end(statement), code.parent(statement)
        self._removed.add(statement)
        blocks = (getattr(parent, name, ()) for name in ("body", "orelse", "finalbody"))
        is_empty = set(next(block for block in blocks if statement in block)) <= self._removed
        needs_pass = is_empty and parent not in self._filled and not isinstance(parent, ast.Module)
        comment = "" if with_comments else code.after(end).strip()
        left = "  ".join(filter(None, ["pass" if needs_pass else "", comment]))
        first = code.comments_above(statement) if with_comments else code.line_start(start)
        code.replace(first, code.next_line(end), code.indent(start) + left + code.newline if left else "")
