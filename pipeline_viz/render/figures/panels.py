"""Which trials, streams, workers and passes a figure has room for."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline_viz.analysis.grids.types import Layer, StreamGrid, TrialGrids
from pipeline_viz.findings import Witness
from pipeline_viz.model.loop import TRAIN
from pipeline_viz.render import blame
from pipeline_viz.render.look import Look
from pipeline_viz.render.phrases import dotted, listed, why_trials_agree
from pipeline_viz.results import Evaluation
from pipeline_viz.support.text import counted

Window = tuple[int, int]

_FINEST = 200  # cells an inch; finer ones are lost on the eye, whatever the dpi


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    trial: TrialGrids
    grid: StreamGrid
    worker: int | None = None
    row: str = ""  # what the panels in its row have in common
    steps: Window | None = None  # an axis that it shares with others, as `samples` is
    samples: Window | None = None

    @property
    def full_title(self) -> str:
        return dotted((self.row, self.title))

    @property
    def layer(self) -> Layer:
        return self.grid.layer_of(self.worker)

    @property
    def across(self) -> Window:
        return self.steps or (self.grid.steps.start, max(self.grid.steps.stop, self.grid.steps.start + 1))

    @property
    def down(self) -> Window:
        bins = self.grid.samples
        return self.samples or (bins.start, max(bins.stop, bins.start + 1))

    def fitted(self, width: float, height: float, dpi: float) -> "Panel":
        """With a pixel or more for each cell, on axes of so many inches."""
        grid, pixels = self.grid, min(dpi, _FINEST)
        rows = height * pixels * (grid.samples.stop - grid.samples.start) / (self.down[1] - self.down[0])
        columns = width * pixels * (grid.steps.stop - grid.steps.start) / (self.across[1] - self.across[0])
        return replace(self, grid=grid.coarsened(max(int(rows), 1), max(int(columns), 1)))


@dataclass(frozen=True)
class Selection:
    rows: list[list[Panel]]
    notes: list[str]
    excerpted: bool = False  # a row is the first passes and the last

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]


def room_for_panels(look: Look) -> tuple[int, int]:
    """The most rows and columns."""
    if look.narrow:
        return (1, 2) if look.slide else (2, 1)
    return 1 if look.slide else 2, 3 if look.inches < 8 else 4 if look.slide else 5


def require_grids(evaluation: Evaluation) -> tuple[TrialGrids, ...]:
    if not evaluation.grids:
        raise ValueError(f"{evaluation.name} was evaluated without grids, so there is nothing to draw")
    return evaluation.grids


class PanelPicker:
    """What the worst finding involves comes first."""

    def __init__(self, evaluation: Evaluation, look: Look) -> None:
        self._evaluation, self._look = evaluation, look
        self._exhibit = blame.worst(evaluation, look.zoom.stream)
        self._witness = self._exhibit.witness if self._exhibit else Witness()
        numbered = {each.number or place: each for place, each in enumerate(require_grids(evaluation))}
        self.trials = sorted(numbered.items(), key=lambda item: item[0] != self._witness.trial)
        self.trial = self.trials[0][1]
        self.trials_alike = len(self.trials) > 1 and all(
            self.trial.same_as(each) for _, each in self.trials[1:]
        )

    def streams(self, most: int) -> list[str]:
        if self._look.zoom.stream is not None:
            return [self._look.zoom.stream]
        involved = (self._exhibit.finding.stream, *self._witness.streams) if self._exhibit else ()
        ranked = [
            name for name in dict.fromkeys((*involved, *self.trial.streams)) if name in self.trial.streams
        ]
        return [name for name in self.trial.streams if name in ranked[:most]]

    def workers(self, most: int) -> list[int | None]:
        """None stands for all of them together."""
        alone = next(iter(self.trial.streams.values())).workers_alone
        if not alone:
            return [None]
        if self._look.zoom.worker is not None:
            return [self._look.zoom.worker]
        blamed = [worker for worker in self._witness.workers if worker in alone]
        if most == 2 and len(blamed) >= 2:
            return [*sorted(blamed[:2])]
        return [None, *list(dict.fromkeys((*blamed, *alone)))[: most - 1]]

    def select(self, by_worker: bool, excerpts: bool) -> Selection:
        rows, columns = room_for_panels(self._look)
        streams = self.streams(rows * columns)
        if excerpts and any(self.trial.streams[name].excerpts for name in streams[:1]):
            return self._excerpts(1 if self._look.slide else 2 if self._look.narrow else 3)
        workers = self.workers(rows * columns // len(streams)) if by_worker else [None]
        each = len(streams) * len(workers)
        room = (4 if rows * columns >= 6 else 2 if self._look.slide else 1) if each == 1 else 1
        trials = self.trials[: 1 if self.trials_alike else rows if 1 < each <= columns else room]
        by_row = len(streams) > 1 and rows > 1 and 1 < len(workers) <= columns  # a row for each stream
        panels = []
        for (number, trial), name, worker in itertools.product(trials, streams, workers):
            parts = [self._stream(name), self._worker(worker), f"trial {number}" if len(trials) > 1 else ""]
            title, row = (
                (parts, []) if each == 1 else (parts[1:2], parts[::2]) if by_row else (parts[:2], parts[2:])
            )
            grids = [other.streams[name] for _, other in trials]  # each stream counts its own steps
            start = min(grid.steps.start for grid in grids)
            steps = start, max(start + 1, *(grid.steps.stop for grid in grids))
            panels.append(Panel(dotted(title), trial, trial.streams[name], worker, dotted(row), steps))
        if each == 1:
            across = 2 if len(panels) == 4 else len(panels)
        else:
            across = (
                len(workers) if by_row else each if each <= columns else 3 if each == 9 else -(-each // 2)
            )
        notes = self._notes(len(trials), streams, workers if by_worker else None)
        return Selection([panels[first : first + across] for first in range(0, len(panels), across)], notes)

    def _excerpts(self, most: int) -> Selection:
        streams = self.streams(most)
        workers = self.workers(most // len(streams))
        rows = []
        for name, worker in itertools.product(streams, workers):
            grid, row = self.trial.streams[name], dotted([self._stream(name), self._worker(worker)])
            parts = [(passes_named(each.passes), each.grid) for each in grid.excerpts] or [
                ("every step", grid)
            ]
            rows.append([Panel(title, self.trial, part, worker, row) for title, part in parts])
        passes = counted(self.trial.streams[streams[0]].totals.passes, "pass")
        notes = [f"Shown: the first and the last of {passes}; --passes picks others."]
        return Selection(rows, [*notes, *self._notes(1, streams, workers)], excerpted=True)

    def _stream(self, name: str) -> str:
        return name if len(self.trial.streams) > 1 or name != TRAIN else ""

    def _worker(self, worker: int | None) -> str:
        if self._evaluation.header.workers == 1:
            return ""
        return "all workers" if worker is None else f"worker {worker}"

    def trial_notes(self, shown: int) -> list[str]:
        every, notes = self._evaluation.header.trials, []
        numbers = listed([str(number) for number, _ in self.trials[:shown]])
        if self.trials_alike:
            which = f"The {'first ' if len(self.trials) < every else ''}{len(self.trials)} trials"
            notes.append(f"{which} look the same{why_trials_agree(self._evaluation)}.")
        elif shown < every:
            notes.append(f"Shown: {'trials' if shown > 1 else 'trial'} {numbers} of {every:,}.")
        if self._witness.trial and self._witness.trial == self.trials[0][0]:
            notes.append(f"The finding describes trial {self._witness.trial}.")
        return notes

    def _notes(self, trials: int, streams: Sequence[str], workers: Sequence[int | None] | None) -> list[str]:
        header, notes = self._evaluation.header, self.trial_notes(trials)
        if len(streams) < len(header.streams):
            notes.append(f"Shown: {len(streams)} of {len(header.streams):,} streams; --stream picks another.")
        alone = [each for each in workers or () if each is not None]
        if 0 < len(alone) < header.workers:
            notes.append(f"Shown alone: {len(alone)} of {header.workers:,} workers; --worker picks another.")
        return notes


def passes_named(passes: range) -> str:
    return f"pass {passes[0]:,}" if len(passes) == 1 else f"passes {passes[0]:,}–{passes[-1]:,}"
