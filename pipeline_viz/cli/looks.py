"""The options of the commands that draw."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from pipeline_viz.cli import parameters as p


class Format(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"
    gif = "gif"


class ThemeName(StrEnum):
    light = "light"
    dark = "dark"


class Preset(StrEnum):
    slide = "slide"
    column = "column"


Kind = Annotated[
    list[str] | None,
    typer.Option(
        "--kind",
        metavar="KIND",
        help="footprint, cumulative, classes, finding, stages, buffer or all. Repeatable.",
    ),
]
FormatChoice = Annotated[
    Format, typer.Option(case_sensitive=False, help="The files' format; gif animates the buffer.")
]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="Begin the files' names with this.")]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="In place of the heading.")]


def style_options(
    theme: Annotated[
        ThemeName, typer.Option(case_sensitive=False, help="The figures' colours.")
    ] = ThemeName.light,
    preset: Annotated[
        Preset | None, typer.Option(case_sensitive=False, help="A slide is 16:9, a column 3.3 inches wide.")
    ] = None,
    width: Annotated[float | None, typer.Option(metavar="INCHES", help="The figures' width.")] = None,
    dpi: Annotated[float | None, typer.Option(metavar="N", help="Pixels to the inch.")] = None,
    title: Title = None,
    bare: Annotated[bool, typer.Option("--bare", help="Only the plots and their legend.")] = False,
) -> dict[str, Any]:
    named = {"theme": theme.value, "preset": preset.value if preset else None}
    return named | {"width": width, "dpi": dpi, "title": title, "bare": bare}


def zoom_options(
    samples: p.Samples = None,
    steps: p.Steps = None,
    passes: Annotated[str | None, typer.Option(metavar="A:B", help="Zoom in on passes A to B−1.")] = None,
    worker: Annotated[int | None, p.number("Show this worker alone.")] = None,
    stream: Annotated[str | None, typer.Option(metavar="NAME", help="Show this stream alone.")] = None,
) -> dict[str, Any]:
    return {"samples": samples, "steps": steps, "passes": passes, "worker": worker, "stream": stream}
