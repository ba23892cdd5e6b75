"""A Grain dataset. Where its ops do not look at the values, a copy over indices gives the order."""

import copy
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.sized import length_of
from pipeline_viz.watch.measuring.feeds.base import Feed
from pipeline_viz.watch.measuring.feeds.items import stored_items
from pipeline_viz.watch.measuring.feeds.python import IterableFeed
from pipeline_viz.watch.measuring.tags import FIELDS, Supplies, TaggedBatch, tags_at

_LEAVE_ORDER_ALONE = (
    *("MapMapDataset", "MapWithIndexMapDataset", "MapIterDataset", "MapWithIndexIterDataset"),
    *("RandomMapMapDataset", "RandomMapIterDataset", "ThreadPrefetchIterDataset", "_MpContextIterDataset"),
)
_IGNORE_VALUES = (
    *("ShuffleMapDataset", "WindowShuffleMapDataset", "WindowShuffleIterDataset", "_WithSeedMapDataset"),
    *("SliceMapDataset", "RepeatMapDataset", "RepeatIterDataset", "BatchMapDataset", "BatchIterDataset"),
    *("PrefetchIterDataset", "_WithSeedIterDataset", "LimitIterDataset", "ReindexMapDataset"),
)


class _NeedsValues(Exception):
    pass


def feed_of(dataset: Any, supplies: Supplies) -> Feed:
    try:
        return _IndexFeed(dataset, supplies)
    except _NeedsValues:
        feed = IterableFeed(dataset, supplies)
        feed.length = None  # a filter leaves the length as it was
        return feed


class _IndexFeed(Feed):
    def __init__(self, dataset: Any, supplies: Supplies) -> None:
        self._original, self._supplies = dataset, supplies
        self._indices = self._over_tags(dataset, once=False)
        length = length_of(dataset)
        self.endless = length is not None and length >= sys.maxsize // 2**20
        self.length = None if self.endless else length

    def open(self) -> Iterator[TaggedBatch]:
        return _batches(self._indices)

    def single_read(self) -> Iterator[TaggedBatch]:
        return _batches(self._over_tags(self._original, once=True))

    def _over_tags(self, dataset: Any, once: bool) -> Any:
        import grain

        kind = type(dataset).__name__
        if kind in ("SourceMapDataset", "RangeMapDataset"):
            owner = getattr(dataset, "_source", dataset)
            supply = self._supplies.of(owner, size=len(dataset), stored=lambda: stored_items(dataset))
            return grain.MapDataset.source(tags_at(supply.number, np.arange(len(dataset))))
        if kind not in (*_LEAVE_ORDER_ALONE, *_IGNORE_VALUES):
            raise _NeedsValues
        parent = self._over_tags(dataset.parents[0], once)
        if kind.startswith("Repeat"):
            self.repeats = True
            if once:
                return parent
        if kind in _LEAVE_ORDER_ALONE:
            return parent.map(_unchanged)  # an op's seed depends on its depth
        if kind.startswith("Batch"):
            return parent.batch(dataset._batch_size, drop_remainder=dataset._drop_remainder)
        if kind == "PrefetchIterDataset":
            return parent.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
        twin = copy.copy(dataset)
        twin._parents = (parent,)
        return twin


def _unchanged(tags: Ints) -> Ints:
    return tags


def _batches(indices: Any) -> Iterator[TaggedBatch]:
    return (TaggedBatch(np.reshape(tags, (-1, FIELDS))) for tags in indices)
