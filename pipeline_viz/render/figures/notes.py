"""What a footer must say about the cells and the windows of its panels."""

from collections.abc import Sequence

from pipeline_viz.analysis.grids.types import StreamGrid
from pipeline_viz.analysis.grids.zoom import Zoom
from pipeline_viz.render.figures.panels import Panel
from pipeline_viz.render.phrases import cell_size, window_words
from pipeline_viz.support.text import counted

_MIN_PASS_COLUMNS = 8


def cell_note(panels: Sequence[Panel]) -> str:
    grids = [panel.grid for panel in panels if len(panel.grid.steps)]
    sizes = list(dict.fromkeys(map(cell_size, grids)))
    if all(grid.exact for grid in grids):
        return "A cell is one sample at one step."
    if len(sizes) > 2:
        return "Cells differ in size from panel to panel; every draw is counted."
    return f"A cell is {', or '.join(sizes)}; every draw is counted."


def window_notes(panels: Sequence[Panel], zoom: Zoom, size: int | None, of_order: bool) -> list[str]:
    """Give `size` if samples are an axis, and `of_order` if the figure is there to show the order."""
    grids = [panel.grid for panel in panels]
    longest = max(grids, key=lambda grid: (grid.samples.stop, grid.steps.stop))
    window = window_words(longest, zoom, size)
    notes = [f"Zoomed to {window}."] if window else []
    if crowded := [grid.totals.passes for grid in grids if grid.pass_starts is None]:
        notes.append(f"The {counted(max(crowded), 'pass')} are too many to mark.")
    if of_order and any(map(_blurs_passes, grids)):
        notes.append("Passes are too narrow to show their order; zoom with --passes.")
    return notes


def _blurs_passes(grid: StreamGrid) -> bool:
    steps_in_pass = grid.totals.steps / max(grid.totals.passes, 1)
    return grid.steps.width > 1 and 1 < steps_in_pass < _MIN_PASS_COLUMNS * grid.steps.width
