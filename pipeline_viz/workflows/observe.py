"""Reads a trace once, feeding the tallies and the grids."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from pipeline_viz.analysis.measure import Measurement, Tally
from pipeline_viz.support import compiled, progress
from pipeline_viz.traces import CHUNK_DRAWS, Chunk, Event, Trace

if TYPE_CHECKING:
    from pipeline_viz.analysis.grids.types import TrialGrids
    from pipeline_viz.analysis.grids.zoom import Zoom

DRAWN_TRIALS = 4


def observe(
    trace: Trace, label: str, zoom: "Zoom | None" = None
) -> tuple[dict[str, list[Measurement]], list["TrialGrids"]]:
    """Each stream's trials and, if there is a zoom, the grids of the first ones."""
    header = trace.header
    measurements: dict[str, list[Measurement]] = {info.name: [] for info in header.streams}
    grids = []
    compiled.expect(4 * header.expected_draws * header.trials)
    with progress.track(label, header.expected_draws * header.trials) as advance:
        for trial in range(header.trials):
            measured, drawn = observe_trial(trace, trial, zoom if trial < DRAWN_TRIALS else None, (), advance)
            for name, measurement in measured.items():
                measurements[name].append(measurement)
            grids += [drawn] if drawn else []
    return measurements, grids


def observe_trial(
    trace: Trace,
    trial: int,
    zoom: "Zoom | None",
    blamed: Sequence[int] = (),
    advance: Callable[[int], None] = lambda draws: None,
) -> tuple[dict[str, Measurement], "TrialGrids | None"]:
    """Where only some workers get grids of their own, the `blamed` are among them."""
    populations = trace.populations(trial)
    tally, builder = Tally(trace.header, populations), None
    if zoom is not None:
        from pipeline_viz.analysis.grids.builder import GridBuilder

        builder = GridBuilder(trace.header, populations, zoom, blamed)
    _feed(trace.events(trial), [*tally.consumers, *([builder.add] if builder else [])], advance)
    measured = tally.finish()
    return measured, builder.finish(measured) if builder else None


def _feed(
    events: Iterator[Event], consumers: Sequence[Callable[[Event], None]], advance: Callable[[int], None]
) -> None:
    """While the consumers work on a large chunk, the next one is drawn. Kernels let go of the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(len(consumers) + 1, os.cpu_count() or 1)) as pool:
        event, drawn_in_epoch = next(events, None), 0
        while event is not None:
            draws = len(event.samples) if isinstance(event, Chunk) else 0
            drawn_in_epoch += draws
            # Closing an epoch takes about as long as its draws did.
            is_large = (draws or drawn_in_epoch) >= CHUNK_DRAWS // 8
            drawn_in_epoch = drawn_in_epoch if draws else 0
            if is_large:
                running = [pool.submit(consumer, event) for consumer in consumers]
                event = next(events, None)
                for each in running:
                    each.result()
            else:
                for consumer in consumers:
                    consumer(event)
                event = next(events, None)
            advance(draws)
