"""Which trials, streams and workers a figure has room for, and what it must say about them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline_viz.analysis.grids.types import Layer, StreamGrid, TrialGrids
from pipeline_viz.render.phrases import cell_size, counted
from pipeline_viz.results import Evaluation
from pipeline_viz.traces import TRAIN

_MAX_PANELS = 10
_MAX_COLUMNS = 5
_MIN_PASS_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    trial: TrialGrids
    grid: StreamGrid
    layer_index: int = 0
    row: str = ""  # what the panels in its row have in common

    @property
    def layer(self) -> Layer:
        return self.grid.layers[self.layer_index]

    @property
    def shared(self) -> str:
        """What to say about the samples that this panel has in common with another."""
        totals = self.grid.totals
        counts = {"streams": totals.shared_by_streams, "workers": totals.shared_by_workers}
        parts = [f"{count:,} shared by {who}" for who, count in counts.items() if count]
        return ", ".join(parts) if self.layer_index == 0 else ""

    def fitted(self, height: int, width: int, samples: int, steps: int) -> "Panel":
        """With a pixel or more for each cell, on axes of so many pixels, samples and steps."""
        grid = self.grid
        rows = height * (grid.samples.stop - grid.samples.start) // samples
        columns = width * (grid.steps.stop - grid.steps.start) // steps
        return replace(self, grid=grid.coarsened(max(rows, 1), max(columns, 1)))


@dataclass(frozen=True)
class Selection:
    panels: list[Panel]
    columns: int
    notes: list[str]


def select_panels(evaluation: Evaluation, by_worker: bool) -> Selection:
    trials = require_grids(evaluation)
    streams = list(trials[0].streams)[:_MAX_PANELS]
    workers = evaluation.header.workers
    layers = len(trials[0].streams[streams[0]].layers) if by_worker else 1
    layers = min(layers, _MAX_PANELS // len(streams))
    each = len(streams) * layers
    by_row = len(streams) > 1 and layers > 1  # a row for each stream, with a column for each worker
    shown = trials[: 4 if each == 1 else 2 if each <= _MAX_COLUMNS else 1]

    panels = []
    for (number, trial), name, index in itertools.product(enumerate(shown), streams, range(layers)):
        stream = name if len(trial.streams) > 1 or name != TRAIN else ""
        worker = f"worker {index - 1}" if index else "all workers" if workers > 1 else ""
        which = f"trial {number}" if len(shown) > 1 else ""
        row: list[str]
        if each == 1:
            title, row = [stream, worker, which], []
        else:
            title, row = ([worker], [stream, which]) if by_row else ([stream, worker], [which])
        panels.append(Panel(_joined(title), trial, trial.streams[name], index, _joined(row)))

    notes = []
    if len(shown) < evaluation.header.trials:
        notes.append(f"Shown: {_first(len(shown), 'trial')} of {evaluation.header.trials:,}.")
    if len(streams) < len(trials[0].streams):
        notes.append(f"Shown: {_first(len(streams), 'stream')} of {len(trials[0].streams):,}.")
    if by_worker and 1 < layers <= workers:
        notes.append(f"Shown alone: {_first(layers - 1, 'worker')} of {workers:,}.")
    if each == 1:
        columns = 2 if len(panels) == 4 else len(panels)
    else:
        columns = (
            layers if by_row else each if each <= _MAX_COLUMNS else 3 if each in (6, 9) else -(-each // 2)
        )
    return Selection(panels, columns, notes)


def require_grids(evaluation: Evaluation) -> tuple[TrialGrids, ...]:
    if not evaluation.grids:
        raise ValueError(f"{evaluation.name} was evaluated without grids, so there is nothing to draw")
    return evaluation.grids


def cell_note(panels: Sequence[Panel]) -> str:
    grids = [panel.grid for panel in panels if len(panel.grid.steps)]
    sizes = list(dict.fromkeys(map(cell_size, grids)))
    if all(grid.exact for grid in grids):
        return "A cell is one sample at one step."
    if len(sizes) > 2:
        return "Cells differ in size from panel to panel; every draw is counted."
    return f"A cell is {', or '.join(sizes)}; every draw is counted."


def window_notes(panels: Sequence[Panel], size: int | None) -> list[str]:
    """Say what a zoom left out, and what is too dense to mark. Give `size` if samples are an axis."""
    grids = [panel.grid for panel in panels]
    samples, first_step = grids[0].samples, grids[0].steps.start
    windows = []
    if size is not None and samples.stop - samples.start < size:
        windows.append(f"samples {samples.start:,} to {samples.stop - 1:,}")
    if first_step or any(grid.steps.stop < grid.totals.steps for grid in grids):
        windows.append(f"steps {first_step:,} to {max(grid.steps.stop for grid in grids) - 1:,}")
    notes = [f"Zoomed to {' and '.join(windows)}."] if windows else []
    if crowded := [grid.totals.passes for grid in grids if grid.pass_starts is None]:
        notes.append(f"The {counted(max(crowded), 'pass')} are too many to mark.")
    if any(map(_blurs_passes, grids)):
        notes.append("Passes are too narrow to show their order; zoom with --steps.")
    return notes


def _blurs_passes(grid: StreamGrid) -> bool:
    steps_in_pass = grid.totals.steps / max(grid.totals.passes, 1)
    return grid.steps.width > 1 and 1 < steps_in_pass < _MIN_PASS_COLUMNS * grid.steps.width


def _joined(parts: Sequence[str]) -> str:
    return " · ".join(filter(None, parts))


def _first(count: int, noun: str) -> str:
    return f"the first {noun}" if count == 1 else f"the first {count} {noun}s"
