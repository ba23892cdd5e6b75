"""All that is measured on one trial, from its events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pipeline_viz.analysis.epochs import Epochs, EpochSummary
from pipeline_viz.analysis.makeup import class_counts
from pipeline_viz.analysis.passes import BatchPasses, Means, OrderPasses
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.traces import TRAIN, Chunk, Event, Header, Population, StreamInfo


@dataclass(frozen=True)
class Measurement:
    """Of one stream in one trial."""

    population: int
    means: Means  # over passes
    epochs: EpochSummary
    seen: int  # distinct samples in the whole trial
    seen_by_class: Ints | None
    also_trained_on: int  # of the `scored` samples of an evaluation stream
    scored: int  # by its last evaluation or, if none of those is trained on, by all of them


class _Stream:
    def __init__(self, header: Header, info: StreamInfo, population: Population) -> None:
        self.population = population.size
        # A read without repeats can be empty by chance where the whole stream is not.
        population = population if population.size else Population(header.facts.size)
        self.order = OrderPasses(header, info, population)
        self.batches = BatchPasses(header, info, population) if info.batch_size > 1 else None
        self.epochs = Epochs(header, info, population)


class Tally:
    """Each of `consumers` must be given every event, in order; they may run in different threads."""

    def __init__(self, header: Header, populations: Mapping[str, Population]) -> None:
        self._facts = header.facts
        self._streams = {info.name: _Stream(header, info, populations[info.name]) for info in header.streams}
        self.consumers: list[Callable[[Event], None]] = [self._add_batches, self._add_order]

    def _add_order(self, event: Event) -> None:
        stream = self._streams[event.stream]
        if isinstance(event, Chunk):
            stream.order.add(event)
            stream.epochs.add(event)
        else:
            stream.order.end_epoch()
            stream.epochs.end(event)

    def _add_batches(self, event: Event) -> None:
        batches = self._streams[event.stream].batches
        if batches is not None and isinstance(event, Chunk):
            batches.add(event)
        elif batches is not None:
            batches.end_epoch()

    def finish(self) -> dict[str, Measurement]:
        for stream in self._streams.values():
            stream.order.finish()
            if stream.batches is not None:
                stream.batches.finish()
        trained = self._streams[TRAIN].order.positions.seen if TRAIN in self._streams else None
        return {
            name: self._measurement(s, None if name == TRAIN else trained)
            for name, s in self._streams.items()
        }

    def _measurement(self, stream: _Stream, trained: Bools | None) -> Measurement:
        seen, labels, means = stream.order.positions.seen, self._facts.labels, stream.order.means
        if stream.batches is not None:
            means.sums.update(stream.batches.means.sums)
            means.counts.update(stream.batches.means.counts)
        scored = stream.epochs.last_read
        if trained is None or scored is None or not (scored & trained).any():
            scored = seen
        return Measurement(
            stream.population,
            means,
            stream.epochs.summary,
            int(np.count_nonzero(seen)),
            None if labels is None else class_counts(self._facts, labels[seen]),
            0 if trained is None else int(np.count_nonzero(scored & trained)),
            int(np.count_nonzero(scored)),
        )
