"""Generators and other iterables, whose samples only their content tells apart."""

from collections.abc import Iterable, Iterator
from typing import Any

from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.sized import length_of
from pipeline_viz.watch.measuring.feeds.base import Feed
from pipeline_viz.watch.measuring.tags import KEY, Supplies, TaggedBatch, tagged_by_content


class IterableFeed(Feed):
    def __init__(self, batches: Iterable[Any], supplies: Supplies) -> None:
        self._batches = batches
        self.length = length_of(batches)
        self.restartable = not isinstance(batches, Iterator)
        self._supply = supplies.of(batches, survey=self._survey, is_read_once=not self.restartable)
        # An iterator cannot be read again, so its survey is what it has given, and then the rest.
        self._given: list[Ints] = []
        self._place = 0

    def open(self) -> Iterator[TaggedBatch]:
        place = self._place
        for batch in self._batches:
            tagged = tagged_by_content(self._supply.number, place, batch)
            place += len(tagged.tags)
            if not self.restartable:
                self._place = place
                self._given.append(tagged.tags[:, KEY])
            yield tagged

    def _survey(self) -> Iterator[Ints]:
        yield from list(self._given)
        yield from (batch.tags[:, KEY] for batch in self.open())
