"""All that is measured on one trial, from its events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline_viz.analysis.epochs import Epochs, EpochSummary
from pipeline_viz.analysis.passes import BatchPasses, OrderPasses
from pipeline_viz.analysis.stats import Means
from pipeline_viz.analysis.variants import Variants
from pipeline_viz.model import Role
from pipeline_viz.support.arrays import Bools, Ints, count_values
from pipeline_viz.traces import Chunk, Event, Header, Population, StreamInfo


@dataclass(frozen=True, eq=False)
class Measurement:
    """Of one stream in one trial. Masks run over the source."""

    population: int
    members: Bools | None  # the population; None when it is the whole source
    means: Means  # over passes
    epochs: EpochSummary
    drawn: Bools  # at any time
    last_read: Bools | None  # by the last evaluation; None for training
    times: Ints  # times[k] samples of the source were drawn k times
    seen_by_class: Ints | None
    variants: int | None  # distinct pairs of a sample and its values, where the values were measured
    order: Ints | None  # the first epoch's draws, kept only for predictions and their labels

    @cached_property
    def seen(self) -> int:
        """The distinct samples drawn."""
        return int(self.times[1:].sum())

    @property
    def held(self) -> Bools:
        """The population, as a mask."""
        return np.ones_like(self.drawn) if self.members is None else self.members


class _StreamTally:
    def __init__(self, header: Header, info: StreamInfo, population: Population) -> None:
        self._facts = header.facts
        self._population = population
        # A read without repeats can be empty by chance where the whole stream is not.
        population = population if population.size else Population(header.facts.size)
        self._passes = OrderPasses(header, info, population)
        self._batches = BatchPasses(header, info, population) if info.batch_size > 1 else None
        self._epochs = Epochs(header, info, population)
        self._variants = Variants()
        paired = info.role in (Role.PREDICTS, Role.GIVES_LABELS)
        self._order: list[Ints] | None = [np.empty(0, np.int32)] if paired else None

    def add_order(self, event: Event) -> None:
        if not isinstance(event, Chunk):
            self._passes.end_epoch()
            self._epochs.end(event)
            return
        self._passes.add(event)
        self._epochs.add(event)
        if event.contents is not None:
            self._variants.add(event.samples, event.contents)
        if self._order is not None and not self._epochs.summary.count:
            self._order.append(event.samples)

    def add_batches(self, event: Event) -> None:
        if self._batches is not None and isinstance(event, Chunk):
            self._batches.add(event)
        elif self._batches is not None:
            self._batches.end_epoch()

    def finish(self) -> Measurement:
        self._passes.finish()
        means, times, labels = self._passes.means, self._passes.positions.times, self._facts.labels
        if self._batches is not None:
            self._batches.finish()
            means.sums.update(self._batches.means.sums)
            means.counts.update(self._batches.means.counts)
        drawn = times > 0
        return Measurement(
            population=self._population.size,
            members=self._population.members,
            means=means,
            epochs=self._epochs.summary,
            drawn=drawn,
            last_read=self._epochs.last_read,
            times=count_values(times, int(times.max(initial=0)) + 1),
            seen_by_class=None if labels is None else self._facts.class_counts(drawn),
            variants=self._variants.count(),
            order=None if self._order is None else np.concatenate(self._order),
        )


class Tally:
    """Each of `consumers` must be given every event, in order; they may run in different threads."""

    def __init__(self, header: Header, populations: Mapping[str, Population]) -> None:
        # The consumers do not refer to the tally, or its arrays would wait for the garbage collector.
        streams = self._streams = {
            info.name: _StreamTally(header, info, populations[info.name]) for info in header.streams
        }
        self.consumers: list[Callable[[Event], None]] = [
            lambda event: streams[event.stream].add_batches(event),
            lambda event: streams[event.stream].add_order(event),
        ]

    def finish(self) -> dict[str, Measurement]:
        return {name: stream.finish() for name, stream in self._streams.items()}
