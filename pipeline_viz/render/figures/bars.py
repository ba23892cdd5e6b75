"""The bars along a panel's right edge: samples that are shared or out of reach, files and classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, ScaledTranslation, blended_transform_factory

from pipeline_viz.analysis.grids.types import Bins
from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.panels import Panel
from pipeline_viz.render.look import Look
from pipeline_viz.render.theme import FAINTEST, Theme
from pipeline_viz.support.arrays import Ints

_BAR, _GAP = 5.0, 2.0  # points
_Bar = tuple[Ints, Ints, Sequence[Any]]  # where its stretches start and stop, and their colours


def draw_bars(axes: Axes, look: Look, panel: Panel, height: float, named: bool) -> float:
    """Returns the points that they take. `named` adds the names of classes, where `height` inches allow."""
    theme, grid, trial = look.colours, panel.grid, panel.trial
    counts = ((_shared(panel), theme.shared), (grid.unreached, theme.ink))
    bars = [_shaded(grid.samples, rows, colour) for rows, colour in counts if rows.any()]
    runs = ((trial.file_runs, theme.file_bands), (trial.class_runs, theme.class_bands))
    bars += [(each.edges[:-1], each.edges[1:], colours) for each, colours in runs if each]
    edge = ScaledTranslation(1, 0, axes.transAxes)  # type: ignore[arg-type]
    points = Affine2D().scale(1 / 72) + axes.figure.dpi_scale_trans + edge
    beside = blended_transform_factory(points, axes.transData)
    taken = 0.0
    for starts, stops, colours in bars:
        left, taken = taken + _GAP, taken + _GAP + _BAR
        shapes = [[(left, a), (taken, a), (taken, b), (left, b)] for a, b in zip(starts, stops, strict=True)]
        # In a list: matplotlib 3.8 takes any tuple of two for one colour and its alpha.
        bar = PolyCollection(shapes, facecolors=list(colours), lw=0, antialiased=False, transform=beside)
        bar.set(clip_on=False, in_layout=False)
        axes.add_collection(bar, autolim=False)
    if bars:  # the layout cannot measure a collection, so an invisible patch claims the room
        axes.add_artist(Rectangle((0, 0), taken, 1, transform=points, fill=False, lw=0, clip_on=False))
    if named and trial.class_runs:
        edges, size = trial.class_runs.edges.tolist(), look.fonts.fine
        for top, bottom, name in zip(edges, edges[1:], trial.class_runs.names, strict=False):
            if 72 * height * (bottom - top) / (panel.down[1] - panel.down[0]) >= 1.4 * size:
                name = typeset.shorten(name, 7.5 * size, size)
                style: dict[str, Any] = {"size": size, "color": theme.muted, "family": typeset.families(name)}
                axes.text(
                    taken + 3,
                    (top + bottom) / 2,
                    name,
                    transform=beside,
                    va="center",
                    parse_math=False,
                    **style,
                )
    return taken


def explain_bars(legend: Legend, theme: Theme, panels: Sequence[Panel]) -> None:
    pale = ", paler where few" if any(panel.grid.samples.width > 1 for panel in panels) else ""
    if any(_shared(panel).any() for panel in panels):
        legend.patch([theme.shared], f"shared samples{pale}")
    if any(panel.grid.unreached.any() for panel in panels):
        legend.patch([theme.ink], "out of reach")
    if any(panel.trial.file_runs for panel in panels):
        legend.patch(theme.file_bands, "files")
    if any(panel.trial.class_runs for panel in panels):
        legend.patch(theme.class_bands, "classes")


def _shared(panel: Panel) -> Ints:
    shared: Ints = np.maximum(panel.layer.shared_by_streams, panel.layer.shared_by_workers)
    return shared


def _shaded(rows: Bins, counts: Ints, colour: str) -> _Bar:
    shares = counts / np.diff(rows.edges)
    marked = np.flatnonzero(shares)
    colours = [to_rgba(colour, max(share, FAINTEST)) for share in shares[marked].tolist()]
    return rows.edges[marked], rows.edges[marked + 1], colours
