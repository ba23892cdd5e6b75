"""The Sphinx extension: ``.. pipeline-viz:: figure case3`` takes the words of a Markdown marker."""

import os
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from pipeline_viz import __version__
from pipeline_viz.support.errors import InputError
from pipeline_viz.workflows.embed.request import Request


class PipelineViz(SphinxDirective):
    required_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        folder = Path(self.env.doc2path(self.env.docname)).parent
        try:
            request = Request(self.arguments[0], folder)
            for path in request.inputs:
                self.env.note_dependency(str(path.resolve()))
            if request.verb == "metrics":
                return [_table(request.table())]
            # Beside Sphinx's own cache, so that the source tree stays clean.
            figure = request.path(Path(self.env.doctreedir) / "pipeline-viz" / Path(self.env.docname).parent)
            alt = request.alt_text()
            if request.staleness(figure):
                request.draw(figure)
        except InputError as error:
            raise self.error(f"pipeline-viz: {error}") from None
        return [nodes.image(uri=Path(os.path.relpath(figure, folder)).as_posix(), alt=alt)]


def _table(rows: list[list[str]]) -> nodes.Node:
    def row(cells: list[str]) -> nodes.Node:
        return nodes.row("", *(nodes.entry("", nodes.paragraph(text=cell)) for cell in cells))

    columns = [nodes.colspec(colwidth=1) for _ in rows[0]]
    parts = nodes.thead("", row(rows[0])), nodes.tbody("", *map(row, rows[1:]))
    return nodes.table("", nodes.tgroup("", *columns, *parts, cols=len(columns)))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("pipeline-viz", PipelineViz)
    return {"version": __version__, "parallel_read_safe": True, "parallel_write_safe": True}
