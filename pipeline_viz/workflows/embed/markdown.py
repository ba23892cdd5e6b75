"""Markers in Markdown, and the blocks that they head."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from markdown_it import MarkdownIt

from pipeline_viz.render import terminal
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.files import read_text, replace_text
from pipeline_viz.support.text import split_lines
from pipeline_viz.workflows.embed.request import TEXT_VERBS, MarkerRequest

_MAX_BYTES = 1 << 26
_OPENING = re.compile(r"(?P<margin>[\s>]*)<!--\s*pipeline-viz:?(?P<words>(\s.*?)?)(?P<end>-->|$)\s*")
_CLOSING = re.compile(r"[\s>]*<!--\s*/pipeline-viz\s*-->\s*")


@dataclass(frozen=True)
class _Block:
    request: MarkerRequest
    opening: int  # the indices of the marker lines
    closing: int | None
    margin: str  # of a list or a quotation around it


class Document:
    def __init__(self, path: Path, out: Path | None = None) -> None:
        self.path = path
        self.folder = out or path.parent / "figures"
        self.text, self.encoding = read_text(path, _MAX_BYTES)
        self.lines = split_lines(self.text)
        self.blocks = self._find_blocks()

    def staleness(self) -> list[str]:
        complaints = []
        for block in self.blocks:
            place = f"{self.path}:{block.opening + 1}"
            with self._at(block.opening):
                problems = {each: block.request.staleness(each) for each in self._figures(block).values()}
                complaints += [
                    f"{place}: {figure} {problem}" for figure, problem in problems.items() if problem
                ]
                if not any(problems.values()) and not self._current(block):
                    complaints.append(f"{place}: the block is out of date")
        return complaints

    def update(self, force: bool = False) -> list[Path]:
        """The files that were written."""
        lines, written = list(self.lines), []
        outdated = []
        for block in reversed(self.blocks):  # so that the places of the others hold
            with self._at(block.opening):
                if not self._current(block, force):
                    self._fill(lines, block)
                    outdated.append(block)
        for block in self.blocks:
            for kind, figure in self._figures(block).items():
                # A figure states its finding too, so it is drawn again with its alt text.
                if figure not in written and (force or block in outdated or block.request.staleness(figure)):
                    with self._at(block.opening):
                        written.append(block.request.draw(figure, kind))
        if (text := "".join(lines)) != self.text:
            replace_text(self.path, self.text, text, self.encoding)
            written.append(self.path)
        return written

    def _current(self, block: _Block, force: bool = False) -> bool:
        if block.closing is None:
            return False
        present, figure = self._present(block), next(iter(self._figures(block).values()), None)
        if block.request.verb in TEXT_VERBS:  # indentation counts in code
            return _unpadded(present) == _unpadded(self._content(block))
        if figure and not force and block.request.is_first_releases(figure):  # and so is its alt text
            return any(line.endswith(f"]({self._link(figure)})") for line in _bare(present))
        return _bare(present) == _bare(self._content(block))

    def _fill(self, lines: list[str], block: _Block) -> None:
        marker = lines[block.opening].rstrip("\r\n")
        ending = lines[block.opening][len(marker) :]
        newline = ending or ("\r\n" if "\r\n" in self.text else "\n")
        content = self._content(block)
        if block.closing is None:
            lines[block.opening] = (
                newline.join([marker, *content, f"{block.margin}<!-- /pipeline-viz -->"]) + ending
            )
        else:
            lines[block.opening + 1 : block.closing] = [line + newline for line in content]

    def _present(self, block: _Block) -> list[str]:
        return self.lines[block.opening + 1 : block.closing]

    def _figures(self, block: _Block) -> dict[str, Path]:
        return {kind: block.request.path(self.folder, kind) for kind in block.request.pictures}

    def _link(self, figure: Path) -> str:
        return quote(Path(os.path.relpath(figure, self.path.parent)).as_posix())

    def _content(self, block: _Block) -> list[str]:
        if figures := self._figures(block):
            alts = {kind: terminal.markdown_text(each.alt) for kind, each in block.request.pictures.items()}
            lines = [f"![{alts[kind]}]({self._link(figure)})" for kind, figure in figures.items()]
        elif block.request.verb in TEXT_VERBS:
            language, text = block.request.listing()
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            lines = [fence + language, *text.splitlines(), fence]
        else:
            lines = terminal.markdown(block.request.table())
        # Blank lines keep the content Markdown, also inside an HTML element.
        return [self._storable((block.margin + line).rstrip()) for line in ("", *lines, "")]

    def _storable(self, line: str) -> str:
        return line.encode(self.encoding, "xmlcharrefreplace").decode(self.encoding)

    def _find_blocks(self) -> list[_Block]:
        tokens = MarkdownIt("commonmark").disable("inline").parse(self.text)
        in_html = [index for t in tokens if t.type == "html_block" and t.map for index in range(*t.map)]
        blocks: list[_Block] = []
        for index in in_html:
            line = self.lines[index]
            with self._at(index):
                if opening := _OPENING.fullmatch(line):
                    if not opening["end"]:
                        raise InputError("a marker stands alone on one line, and ends with -->")
                    blocks.append(
                        _Block(
                            MarkerRequest(opening["words"], self.path.parent), index, None, opening["margin"]
                        )
                    )
                elif _CLOSING.fullmatch(line):
                    if not blocks or blocks[-1].closing is not None:
                        raise InputError("this closing marker has no opening one")
                    blocks[-1] = replace(blocks[-1], closing=index)
                    self._require_our_own(blocks[-1])
        return blocks

    def _require_our_own(self, block: _Block) -> None:
        """A closing marker that has strayed would put the author's text inside the block."""
        lines = [line.lstrip("> \t") for line in _bare(self._present(block))]
        if lines and (fence := re.match("```+", lines[0])) and block.request.verb in TEXT_VERBS:
            lines = lines[lines.index(fence[0], 1) + 1 :] if fence[0] in lines[1:] else lines
        for line in lines:
            if not line.startswith(("![", "|")):
                raise InputError(
                    f"the block from line {block.opening + 1} holds text that would be lost: {line[:40]!r}"
                )

    @contextmanager
    def _at(self, index: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(str(error), self.path, index + 1) from None


def _bare(lines: list[str]) -> list[str]:
    """Without what a Markdown formatter may change: blank lines, and the padding of tables."""
    return [re.sub(r"-+", "-", re.sub(r"\s+", " ", line)).strip() for line in lines if line.strip("> \t\r\n")]


def _unpadded(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip("> \t\r\n")]
