"""Every draw, as columns or as text."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline_viz.support import progress
from pipeline_viz.support.arrays import Ints
from pipeline_viz.traces import Chunk, Trace

COLUMNS = ("trial", "worker", "stream", "epoch", "step", "sample")
_CSV_ROW = "{},{},{},{},{},"
_JSON_ROW = '{{"trial": {}, "worker": {}, "stream": {}, "epoch": {}, "step": {}, "sample": '
_Range = tuple[int, int] | None


@dataclass(frozen=True, eq=False)
class Draws:
    """A row for each draw. All numbers count from 0, and `step` runs on across epochs."""

    trial: Ints
    worker: Ints
    stream: NDArray[Any]
    epoch: Ints
    step: Ints
    sample: Ints
    partner: Ints  # whose label the sample carries; another's only after a zip
    engine: str = ""
    device: str = ""
    notes: tuple[str, ...] = field(default=())

    def __len__(self) -> int:
        return len(self.sample)


def _chunks(trace: Trace) -> Iterator[tuple[int, Chunk]]:
    header = trace.header
    with progress.track("drawing", header.expected_draws * header.trials) as advance:
        for trial in range(header.trials):
            for event in trace.events(trial):
                if isinstance(event, Chunk):
                    yield trial, event
                    advance(len(event.samples))


def collect(trace: Trace) -> Draws:
    names = [info.name for info in trace.header.streams]
    parts: list[list[Ints]] = [[np.empty(0, np.int64)] * 7]
    for trial, chunk in _chunks(trace):
        same = [
            np.full(len(chunk.samples), value) for value in (trial, names.index(chunk.stream), chunk.epoch)
        ]
        by_batch = [np.repeat(column, chunk.sizes) for column in (chunk.workers, chunk.steps)]
        parts.append(
            [*same, *by_batch, chunk.samples, chunk.samples if chunk.partners is None else chunk.partners]
        )
    trials, streams, epochs, workers, steps, samples, partners = map(np.concatenate, zip(*parts, strict=True))
    named = np.array(names, object)[streams]
    return Draws(
        trials, workers, named, epochs, steps, samples, partners, trace.engine, trace.device, trace.notes
    )


def as_text(trace: Trace, samples: _Range, steps: _Range, json_lines: bool) -> Iterator[str]:
    """CSV, or JSON Lines, a chunk at a time. Nothing comes before the first draws, which may yet fail."""
    heading = "" if json_lines else ",".join(COLUMNS) + "\n"
    # A row up to its sample is formatted once for each batch.
    row, ending = (_JSON_ROW, "}\n") if json_lines else (_CSV_ROW, "\n")
    for trial, chunk in _chunks(trace):
        name = json.dumps(chunk.stream) if json_lines else _csv_field(chunk.stream)
        lines, ids, at = [heading], chunk.samples.tolist(), 0
        for worker, step, size in zip(
            chunk.workers.tolist(), chunk.steps.tolist(), chunk.sizes.tolist(), strict=True
        ):
            batch, at = ids[at : at + size], at + size
            if samples:
                batch = [sample for sample in batch if samples[0] <= sample < samples[1]]
            if batch and (not steps or steps[0] <= step < steps[1]):
                start = row.format(trial, worker, name, chunk.epoch, step)
                lines.append(start + (ending + start).join(map(str, batch)) + ending)
        heading = ""
        yield "".join(lines)
    yield heading


def _csv_field(text: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(["'" + text if text[0] in "=+-@" else text])
    return buffer.getvalue()
