"""The plots inside a panel: a heatmap, the marks beside it, a stack of classes and the strip below."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from pipeline_viz.analysis.grids.types import Bins, ClassMix, Runs, StreamGrid
from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.cell_image import CellImage
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.panels import Panel
from pipeline_viz.render.figures.sheet import DASHES, FINE, Box, Sheet
from pipeline_viz.render.figures.ticks import Span, Ticks, count_ticks, index_ticks
from pipeline_viz.render.theme import Theme
from pipeline_viz.support.arrays import Floats, Ints

_GUTTER, _GUTTER_GAP = 5.0, 2.0
_MIN_PASS_GAP = 18.0  # closer than this, lines would hide the cells, so passes become ticks on the top edge
_MIN_RULED_CELL = 6.0
_MAX_NAME = 64.0


def step_axes(sheet: Sheet, box: Box, grid: StreamGrid, steps: Span, fill: str, labelled: bool) -> Axes:
    axes = sheet.axes(box, fill)
    axes.set_xlim(*steps)
    index_ticks(steps, box.width, across=True).put_on(axes.xaxis, labelled)
    if _passes_as_lines(grid, steps, box.width):
        lines = [[(step, 0), (step, 1)] for step in _pass_starts(grid)]
        across = axes.get_xaxis_transform()
        # Dashes on a line of the paper's colour show on light and dark cells alike.
        _lines(axes, lines, color=sheet.theme.paper, lw=1, transform=across, zorder=3)
        _lines(axes, lines, color=sheet.theme.ink, lw=1, ls=DASHES, transform=across, zorder=3)
    return axes


def main_axes(sheet: Sheet, box: Box, grid: StreamGrid, steps: Span, labelled: bool) -> Axes:
    """Paper shows where a stream has no steps or samples, unlike the tint of an empty cell."""
    axes = step_axes(sheet, box, grid, steps, sheet.theme.paper, labelled)
    axes.spines[:].set_linewidth(1)  # the cells cover its inner half
    if not _passes_as_lines(grid, steps, box.width):
        ticks = [[(step, 1), (step, 1 + 3.5 / box.height)] for step in _pass_starts(grid)]
        _lines(
            axes, ticks, color=sheet.theme.ink, lw=0.5, transform=axes.get_xaxis_transform(), clip_on=False
        )
    if not len(grid.steps):
        words = "no steps in this window" if grid.totals.draws else "no draws"
        sheet.text(box.left + box.width / 2, box.top + box.height / 2, words, align="center")
    return axes


def heatmap(axes: Axes, box: Box, theme: Theme, pixels: Ints, rows: Bins, columns: Bins, span: Span) -> None:
    axes.set_ylim(span[1], span[0])
    if not pixels.size:
        return
    # The last bins are drawn at full size, and whatever of them lies past the data is covered again.
    right, bottom = (bins.start + bins.width * len(bins) for bins in (columns, rows))
    extent = (columns.start, right, bottom, rows.start)
    axes.add_image(CellImage(axes, pixels, extent)).set_clip_box(axes.bbox)
    if columns.stop < min(right, axes.get_xlim()[1]):
        axes.axvspan(columns.stop, right, color=theme.paper, lw=0)
    if rows.stop < min(bottom, span[1]):
        axes.axhspan(rows.stop, bottom, color=theme.paper, lw=0)
    if min(box.height / (span[1] - span[0]), box.width / len(columns)) >= _MIN_RULED_CELL:
        lines = [[(step, rows.start), (step, rows.stop)] for step in columns.edges[1:-1].tolist()]
        lines += [[(columns.start, row), (columns.stop, row)] for row in rows.edges[1:-1].tolist()]
        _lines(axes, lines, color=theme.paper, lw=0.5)


def class_stack(axes: Axes, mix: ClassMix, steps: Bins, colours: Sequence[str]) -> None:
    axes.set_ylim(0, 1)
    tops = np.vstack([np.zeros(len(steps)), mix.shares.cumsum(axis=0)])
    bands = [_band(steps, tops[index], tops[index + 1]) for index in range(len(mix.classes))]
    axes.add_collection(PolyCollection(bands, facecolors=colours, lw=0, antialiased=False), autolim=False)


def strip(
    axes: Axes, theme: Theme, steps: Bins, top: int, mean: Floats, extremes: tuple[Ints, Ints] | None
) -> Ticks:
    """A mean, and the band from the fewest to the most."""
    axes.set_ylim(-0.1 * top, 1.1 * top)
    if extremes is not None:
        band = PolyCollection([_band(steps, *extremes)], facecolors=theme.band, edgecolors=theme.band, lw=0.8)
        axes.add_collection(band, autolim=False)
    axes.plot(*_stairs(steps, mean).T, color=theme.line, lw=1.2, solid_capstyle="butt", zorder=4)
    return count_ticks(top)


def seen_strip(axes: Axes, theme: Theme, panel: Panel, top: int) -> Ticks:
    grid = panel.grid
    extremes = (grid.fewest, grid.most) if panel.layer.worker is None else None
    return strip(axes, theme, grid.steps, top, grid.mean_seen(panel.layer), extremes)


def sample_marks(sheet: Sheet, axes: Axes, box: Box, panel: Panel, named: bool = False) -> None:
    """Bars along the right edge: shared samples, then files, then classes."""
    theme, grid, trial = sheet.theme, panel.grid, panel.trial
    bars: list[tuple[Ints, Ints, Sequence[str]]] = []
    shared = grid.shared_by_streams + grid.shared_by_workers > 0
    if shared.any():
        if panel.layer.worker is not None:
            shared &= panel.layer.counts.any(axis=1)
        turns = grid.samples.edges[np.flatnonzero(np.diff(shared, prepend=False, append=False))]
        bars.append((turns[0::2], turns[1::2], [theme.shared]))
    for runs, colours in ((trial.file_runs, theme.file_bands), (trial.class_runs, theme.class_bands)):
        if runs is not None:
            bars.append((runs.edges[:-1], runs.edges[1:], colours))
    offset = 0.0
    for starts, stops, shades in bars:
        left, right = (1 + (offset + _GUTTER_GAP + each) / box.width for each in (0, _GUTTER))
        shapes = [[(left, a), (right, a), (right, b), (left, b)] for a, b in zip(starts, stops, strict=True)]
        beside = axes.get_yaxis_transform()
        axes.add_collection(
            PolyCollection(
                shapes, facecolors=shades, lw=0, antialiased=False, transform=beside, clip_on=False
            ),
            autolim=False,
        )
        offset += _GUTTER + _GUTTER_GAP
    if named:
        for place, name in _names(trial.class_runs, box.height):
            sheet.text(box.right + offset + 3, box.top + place, name, FINE, theme.muted)


def marks_width(panels: Sequence[Panel]) -> float:
    bars = (bool(each.shared) + bool(each.trial.file_runs) + bool(each.trial.class_runs) for each in panels)
    return max(bars) * (_GUTTER + _GUTTER_GAP)


def names_width(runs: Runs | None, height: float) -> float:
    return max((typeset.width(name, FINE) + 3 for _, name in _names(runs, height)), default=0)


def explain_passes(legend: Legend, theme: Theme, shown: Sequence[tuple[Panel, Span]], width: float) -> None:
    marked = [
        _passes_as_lines(panel.grid, steps, width) for panel, steps in shown if _pass_starts(panel.grid)
    ]
    if marked:
        legend.upright(theme.ink, "a new pass", dashed=any(marked), height=15 if any(marked) else 5)


def explain_marks(legend: Legend, theme: Theme, panels: Sequence[Panel]) -> None:
    if any(panel.shared for panel in panels):
        legend.patch([theme.shared], "shared samples")
    if any(panel.trial.file_runs for panel in panels):
        legend.patch(theme.file_bands, "files")
    if any(panel.trial.class_runs for panel in panels):
        legend.patch(theme.class_bands, "classes")


def explain_strip(legend: Legend, theme: Theme, banded: bool = True) -> None:
    if banded:
        legend.patch([theme.band], "fewest to most")
    legend.level(theme.line, "mean")


def _names(runs: Runs | None, height: float) -> list[tuple[float, str]]:
    """The runs that are tall enough for their names, and how far down they are."""
    if runs is None:
        return []
    edges = (runs.edges - runs.edges[0]) * height / (runs.edges[-1] - runs.edges[0])
    return [
        (float(top + bottom) / 2, typeset.shorten(name, _MAX_NAME, FINE))
        for top, bottom, name in zip(edges[:-1], edges[1:], runs.names, strict=True)
        if bottom - top >= 1.25 * FINE
    ]


def _pass_starts(grid: StreamGrid) -> list[int]:
    return [] if grid.pass_starts is None else grid.pass_starts.tolist()


def _passes_as_lines(grid: StreamGrid, steps: Span, width: float) -> bool:
    taken = width * (grid.steps.stop - grid.steps.start) / (steps[1] - steps[0])
    return len(_pass_starts(grid)) * _MIN_PASS_GAP <= taken


def _lines(axes: Axes, lines: Sequence[Sequence[tuple[float, float]]], **style: object) -> None:
    if lines:
        collection = LineCollection(lines)
        collection.update(style)
        axes.add_collection(collection, autolim=False)


def _stairs(steps: Bins, values: Floats | Ints) -> Floats:
    return np.column_stack([np.repeat(steps.edges, 2)[1:-1], np.repeat(values, 2)]).astype(float)


def _band(steps: Bins, low: Floats | Ints, high: Floats | Ints) -> Floats:
    return np.vstack([_stairs(steps, high), _stairs(steps, low)[::-1]])
