"""The plots inside a panel: a heatmap, a stack of classes, and the strip below them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from pipeline_viz.analysis.grids.types import Bins, ClassMix
from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.cell_image import CellImage
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.panels import Panel, Window
from pipeline_viz.render.figures.style import DASHES, inches
from pipeline_viz.render.figures.ticks import whole_ticks
from pipeline_viz.render.look import Look
from pipeline_viz.render.phrases import short_numbers
from pipeline_viz.render.theme import Theme
from pipeline_viz.support.arrays import Floats, Ints

_MIN_LINE_GAP = 0.2  # inches; closer lines would hide the cells, so they become ticks on the top edge
_MIN_RULED_CELL = 1 / 12
_RESTART = "v"


def step_axis(axes: Axes, look: Look, panel: Panel, width: float, topmost: bool = True) -> None:
    """With the passes and restarts marked, on axes about `width` inches wide."""
    theme, across = look.colours, axes.get_xaxis_transform()
    axes.set_autoscale_on(False)
    axes.set_xlim(*panel.across)
    whole_ticks(axes.xaxis, cells=True)
    for border in (*axes.spines.values(), axes.xaxis, axes.yaxis):
        border.set_zorder(-1)  # never over the outermost cells
    passes, restarts = panel.grid.marked_passes, panel.grid.restarts.tolist()
    edge: dict[str, Any] = {"transform": across, "clip_on": False, "ls": "", "in_layout": False, "zorder": 4}
    if _roomy(passes, panel, width):
        lines = [[(step, 0), (step, 1)] for step in passes]
        # Dashes on a line of the paper's colour show on light and dark cells alike.
        _lines(axes, lines, color=theme.paper, lw=1, transform=across, zorder=3)
        _lines(axes, lines, color=theme.ink, lw=1, ls=DASHES, transform=across, zorder=3)
    elif topmost:
        axes.plot(passes, [1] * len(passes), marker=2, ms=3.5, mew=0.5, color=theme.ink, **edge)
    if restarts and _roomy(restarts, panel, width):
        lines = [[(step, 0), (step, 1)] for step in restarts]
        _lines(axes, lines, color=theme.good, lw=0.8, transform=across, zorder=2.5)
    if restarts and topmost:
        axes.plot(restarts, [1] * len(restarts), marker=_RESTART, ms=4.5, mew=0, color=theme.good, **edge)


def explain_steps(legend: Legend, theme: Theme, panels: Sequence[Panel], width: float) -> None:
    if marked := [
        _roomy(panel.grid.marked_passes, panel, width) for panel in panels if panel.grid.marked_passes
    ]:
        legend.upright(theme.ink, "a new pass", dashed=any(marked), height=1.3 if any(marked) else 0.45)
    if any(len(panel.grid.restarts) for panel in panels):
        legend.dot(theme.good, _RESTART, "a restart")


def key_below(axes: Axes, look: Look, title: str, colours: Mapping[str, str]) -> None:
    theme, size = look.colours, look.fonts.fine
    keys = [
        Patch(fc=colour, ec=theme.frame, lw=0.5, label=typeset.shorten(name, 8 * size, size))
        for name, colour in colours.items()
    ]
    widest = max(typeset.width(str(key.get_label()), size) for key in keys) + 2.4 * size
    below = axes.transAxes + ScaledTranslation(0, -3.2 * size / 72, axes.figure.dpi_scale_trans)
    legend = axes.legend(
        handles=keys,
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=max(1, int(72 * inches(axes)[0] / widest)),
        frameon=False,
        fontsize=size,
        title_fontsize=size,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1,
        borderpad=0,
    )
    for text in (legend.get_title(), *legend.get_texts()):
        text.set(color=theme.ink, parse_math=False)


def say_if_empty(axes: Axes, look: Look, panel: Panel) -> None:
    if not len(panel.grid.steps):
        words = "no steps in this window" if panel.grid.totals.draws else "no draws"
        style: dict[str, Any] = {"size": look.fonts.fine, "color": look.colours.ink, "in_layout": False}
        axes.text(0.5, 0.5, words, transform=axes.transAxes, ha="center", va="center", **style)


def heatmap(
    axes: Axes, theme: Theme, pixels: Ints, rows: Bins, columns: Bins, down: Window, size: tuple[float, float]
) -> None:
    """Paper shows where a stream has no steps or samples, unlike the tint of an empty cell."""
    axes.set_ylim(down[1], down[0])
    axes.spines[:].set_linewidth(1)  # the cells cover its inner half
    if not pixels.size:
        return
    # The last bins are drawn at full size, and whatever of them lies past the data is covered again.
    right, bottom = (bins.start + bins.width * len(bins) for bins in (columns, rows))
    image = CellImage(axes, pixels, (columns.start, right, bottom, rows.start))
    axes.add_image(image).set_clip_box(axes.bbox)
    if columns.stop < min(right, axes.get_xlim()[1]):
        axes.axvspan(columns.stop, right, color=theme.paper, lw=0)
    if rows.stop < min(bottom, down[1]):
        axes.axhspan(rows.stop, bottom, color=theme.paper, lw=0)
    if min(size[1] / (down[1] - down[0]), size[0] / len(columns)) >= _MIN_RULED_CELL:
        lines = [[(step, rows.start), (step, rows.stop)] for step in columns.edges[1:-1].tolist()]
        lines += [[(columns.start, row), (columns.stop, row)] for row in rows.edges[1:-1].tolist()]
        _lines(axes, lines, color=theme.paper, lw=0.5)


def class_stack(axes: Axes, mix: ClassMix, steps: Bins, colours: Sequence[str]) -> None:
    axes.set_ylim(0, 1)
    axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    tops = np.vstack([np.zeros(len(steps)), mix.shares.cumsum(axis=0)])
    bands = [_band(steps, tops[index], tops[index + 1]) for index in range(len(mix.classes))]
    axes.add_collection(
        PolyCollection(bands, facecolors=list(colours), lw=0, antialiased=False), autolim=False
    )


def strip(
    axes: Axes, theme: Theme, steps: Bins, top: int, mean: Floats, extremes: tuple[Ints, Ints] | None
) -> None:
    """A mean, and the band from the fewest to the most."""
    axes.set_ylim(-0.12 * top, 1.12 * top)
    axes.set_yticks([0, top], short_numbers([0, top]))
    if extremes is not None:
        band = PolyCollection([_band(steps, *extremes)], facecolors=theme.band, edgecolors=theme.band, lw=0.8)
        axes.add_collection(band, autolim=False)
    axes.plot(*_stairs(steps, mean).T, color=theme.line, lw=1.2, solid_capstyle="butt", zorder=4)


def _roomy(marks: Sequence[int], panel: Panel, width: float) -> bool:
    steps, (start, stop) = panel.grid.steps, panel.across
    return len(marks) * _MIN_LINE_GAP <= width * (steps.stop - steps.start) / (stop - start)


def _lines(axes: Axes, lines: Sequence[Sequence[tuple[float, float]]], **style: object) -> None:
    if lines:
        collection = LineCollection(lines)
        collection.update(style | {"in_layout": False})
        axes.add_collection(collection, autolim=False)


def _stairs(steps: Bins, values: Floats | Ints) -> Floats:
    return np.column_stack([np.repeat(steps.edges, 2)[1:-1], np.repeat(values, 2)]).astype(float)


def _band(steps: Bins, low: Floats | Ints, high: Floats | Ints) -> Floats:
    return np.vstack([_stairs(steps, high), _stairs(steps, low)[::-1]])
