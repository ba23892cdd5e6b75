"""A PyTorch `DataLoader`. Its sampler names the samples, so they need not be loaded."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pipeline_viz.model import Role
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.sized import length_of
from pipeline_viz.watch.jobs import Read
from pipeline_viz.watch.measuring import values
from pipeline_viz.watch.measuring.feeds.base import Feed
from pipeline_viz.watch.measuring.feeds.items import stored_items
from pipeline_viz.watch.measuring.feeds.python import IterableFeed
from pipeline_viz.watch.measuring.tags import StoredSamples, Supplies, TaggedBatch, tags_at


def feed_of(loader: Any, read: Read, supplies: Supplies) -> Feed:
    from torch.utils import data

    if not isinstance(loader.dataset, data.IterableDataset):
        return _SamplerFeed(loader, read, supplies)
    if not loader.num_workers:
        return IterableFeed(loader, supplies)
    alone = data.DataLoader(
        loader.dataset, loader.batch_size, collate_fn=loader.collate_fn, drop_last=loader.drop_last
    )
    feed = IterableFeed(alone, supplies)
    feed.doubt = f"the DataLoader was read in one process, and not in its {loader.num_workers} workers"
    return feed


class _SamplerFeed(Feed):
    def __init__(self, loader: Any, read: Read, supplies: Supplies) -> None:
        self._batches = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        self._sampler = getattr(self._batches, "sampler", self._batches)
        self._generator = loader.generator
        self._sets_epoch = read.sets_epoch
        self._tags = _tags(loader.dataset, supplies)
        self.length = length_of(self._batches)
        self.drops_scores = read.reader.role is not Role.TRAINS and loader.drop_last
        self.resamples = _resamples(self._sampler, len(self._tags))

    def begin_epoch(self, epoch: int) -> None:
        for sampler in {id(each): each for each in (self._batches, self._sampler)}.values():
            if self._sets_epoch and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)

    def open(self) -> Iterator[TaggedBatch]:
        import torch

        # The loader first draws a seed for its workers, from a generator that the sampler may share.
        torch.empty((), dtype=torch.int64).random_(generator=self._generator)
        for indices in self._batches:
            yield TaggedBatch(self._tags[np.asarray(indices, np.int64).ravel()])

    def single_read(self) -> Iterable[TaggedBatch]:
        if self.drops_scores and not self.resamples:
            return [TaggedBatch(self._tags[np.fromiter(self._sampler, np.int64)])]
        if not self.resamples:
            return self.open()
        offered = np.ones(len(self._tags), bool)
        weights = np.asarray(getattr(self._sampler, "weights", ()))[: len(offered)]
        offered[: len(weights)] = weights > 0  # a weight of 0 leaves a sample out on purpose
        return [TaggedBatch(self._tags[offered])]


def _resamples(sampler: Any, size: int) -> bool:
    from torch.utils import data

    if isinstance(sampler, data.RandomSampler):
        return bool(sampler.replacement or sampler.num_samples != size)
    return hasattr(sampler, "weights")


def _tags(dataset: Any, supplies: Supplies) -> Ints:
    """The tag of each index: subsets and concatenations only point into other datasets."""
    from torch.utils import data

    if isinstance(dataset, data.Subset):
        return _tags(dataset.dataset, supplies)[np.asarray(dataset.indices, np.int64)]
    if isinstance(dataset, data.ConcatDataset):
        return np.concatenate([_tags(part, supplies) for part in dataset.datasets])
    supply = supplies.of(dataset, size=len(dataset), stored=lambda: _stored(dataset))
    return tags_at(supply.number, np.arange(len(dataset)))


def _stored(dataset: Any) -> StoredSamples:
    """Tensors, or torchvision's conventions, tell the samples apart before any transform."""
    from torch.utils import data

    size = len(dataset)
    if type(dataset) is data.TensorDataset:
        inputs, target = values.inputs_and_target(dataset.tensors)
        columns = values.columns_of(inputs)
        labels = values.labels_of(target, size)
        return StoredSamples(values.content_hashes(columns), labels=labels, excerpts=values.excerpts(columns))
    targets = getattr(dataset, "targets", None)
    if targets is not None and hasattr(dataset, "root"):
        labels = values.labels_of(targets, size)
        if length_of(getattr(dataset, "samples", None)) == size:
            paths = np.array([os.path.realpath(sample[0]) for sample in dataset.samples], object)
            return StoredSamples(values.content_hashes([paths]), "paths", labels)
        if length_of(getattr(dataset, "data", None)) == size:
            columns = [values.as_array(dataset.data)]
            return StoredSamples(values.content_hashes(columns), "data", labels, values.excerpts(columns))
    return stored_items(dataset)
