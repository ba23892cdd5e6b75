"""YAML text as a tree of nodes that know their place. Nothing is ever constructed or evaluated."""

import re

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, NodeEvent
from ruamel.yaml.nodes import Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from pipeline_viz.support.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 40
MAX_NODES = 100_000  # with every alias written out


def compose(text: str, label: str) -> Node:
    try:
        _check_extent(text, label)
        root: Node | None = _yaml().compose(text)
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, label) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"the character {error.character:#04x} has no place in YAML", label, line) from None
    except InputError:
        raise
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:  # bad directives and escapes
        raise InputError(f"this is not valid YAML: {error}", label) from None
    if root is None or is_null(root):
        raise InputError("the recipe is empty; it needs at least source: {size: 100}", label, 1, 1)
    return root


def is_null(node: Node) -> bool:
    plain = isinstance(node, ScalarNode) and node.style is None
    return plain and node.value.lower() in ("", "~", "null", "none")


def keyword(node: Node) -> str:
    """A key or an op's name, with letter case and hyphens evened out."""
    return str(node.value).strip().lower().replace("-", "_")


def _yaml() -> YAML:
    yaml = YAML(typ="base", pure=True)
    yaml.composer.warn_double_anchors = False
    return yaml


def _check_extent(text: str, label: str) -> None:
    """Measure the tree with its aliases written out, before anything recurses into it."""
    count = 0
    anchored: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in _yaml().parse(text):
        cause = None
        if isinstance(event, AliasEvent):
            count += anchored.get(event.anchor, 1)
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                cause = f"the alias *{event.anchor} refers to itself"
        elif isinstance(event, NodeEvent):
            count += 1
            if getattr(event, "tag", None):
                cause = "YAML tags are not allowed: a recipe is plain data"
            if isinstance(event, CollectionStartEvent):
                open_nodes.append((event.anchor, count - 1))
        elif isinstance(event, CollectionEndEvent):
            anchor, before = open_nodes.pop()
            if anchor:
                anchored[anchor] = count - before
        if count > MAX_NODES:
            cause = f"the recipe has more than {MAX_NODES:,} values once its aliases are written out"
        if len(open_nodes) > MAX_DEPTH:
            cause = f"the recipe is nested more than {MAX_DEPTH} levels deep"
        if cause:
            raise InputError(cause, label, event.start_mark.line + 1, event.start_mark.column + 1)


def _syntax_error(error: MarkedYAMLError, text: str, label: str) -> InputError:
    mark = error.problem_mark or error.context_mark
    lines = re.split(r"\r\n|\r|\n", text)
    line = lines[mark.line] if mark.line < len(lines) else ""
    cause = f"this is not valid YAML: {error.problem or error.context}"
    if "\t" in line.split("#")[0]:
        return InputError("a tab is not allowed here; use spaces", label, mark.line + 1, line.index("\t") + 1)
    if "\xa0" in line:
        cause = "this line has a no-break space; use ordinary spaces"
    elif "another document" in cause:
        cause = "a second YAML document starts here; a file holds one recipe"
    elif "mapping values are not allowed" in cause:
        cause += "; check the indentation, and put quotes around text that holds ': '"
    elif error.context_mark and error.context_mark.line != mark.line:
        cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return InputError(cause, label, mark.line + 1, mark.column + 1)
