"""Results as matplotlib figures. Nothing here needs a display or changes the global style."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from pipeline_viz.render.figures.comparison import ComparisonFigure
from pipeline_viz.render.figures.run import ClassFigure, CumulativeFigure, FootprintFigure
from pipeline_viz.render.figures.style import own_style
from pipeline_viz.render.figures.sweep import SweepFigure
from pipeline_viz.render.theme import theme_named
from pipeline_viz.results import Evaluation, Sweep


def draw_run(evaluation: Evaluation, theme: str = "light") -> dict[str, Figure]:
    """The figures `footprint`, `cumulative` and, where there are labels, `classes`."""
    labelled = evaluation.header.facts.labels is not None
    kinds = (FootprintFigure, CumulativeFigure, ClassFigure)[: 3 if labelled else 2]
    with own_style():
        return {each.kind: each(evaluation, theme_named(theme)).draw() for each in kinds}


def draw_comparison(evaluations: Sequence[Evaluation], theme: str = "light") -> Figure:
    with own_style():
        return ComparisonFigure(evaluations, theme_named(theme)).draw()


def draw_sweep(sweep: Sweep, theme: str = "light") -> Figure:
    with own_style():
        return SweepFigure(sweep, theme_named(theme)).draw()
