"""The commands that write prose: explanations, and the figures in Markdown files."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline_viz.cli import output
from pipeline_viz.cli.parameters import expanded
from pipeline_viz.support.text import one_line


def _rule_names(incomplete: str) -> list[str]:
    from pipeline_viz.analysis.metrics import METRICS
    from pipeline_viz.rules.catalogue import RULES

    return [name for name in (*RULES, *METRICS) if name.startswith(incomplete)]


def explain(
    rule: Annotated[
        str | None,
        typer.Argument(help="A rule or a metric. Leave it out for the list.", autocompletion=_rule_names),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print every rule as one Markdown page.")
    ] = False,
) -> None:
    """Say why a rule matters, with a broken and a fixed recipe, or what a metric means."""
    from pipeline_viz.rules import explain

    typer.echo(
        explain.markdown_page() if markdown else explain.explanation(rule) if rule else explain.overview()
    )


def docs(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Markdown files, or folders of them.")],
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit with 1 if anything is stale.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Draw every figure again, stale or not.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the figures. Default: figures/ beside each document."),
    ] = None,
) -> None:
    """Write the figures and tables that Markdown files ask for.

    \b
    A marker is a line such as one of these:
      <!-- pipeline-viz figure case3 --kind cumulative -->
      <!-- pipeline-viz compare case2 case5 -->
      <!-- pipeline-viz metrics case2 case5 -->
      <!-- pipeline-viz findings case3 -->
      <!-- pipeline-viz recipe case3 -->
      <!-- pipeline-viz sweep case3 -->
    """
    from pipeline_viz.workflows.embed.markdown import Document

    paths = [Path(each) for argument in files for each in expanded(argument, (".md", ".markdown"))]
    documents = [Document(path, out) for path in paths]  # every marker is read before anything is written
    stale = False
    for document in documents:
        if check:
            complaints = document.staleness()
            output.show(map(one_line, complaints))
            stale |= bool(complaints)
        else:
            output.show_written(document.update(force))
    if stale:
        output.remark("run pipeline-viz docs on these files to bring them up to date")
        raise typer.Exit(output.FOUND_SOMETHING)
