"""A feed reads one kind of data and tags its draws. It imports only the framework of that data."""

from typing import Any

from pipeline_viz.watch.jobs import Arrays, Read
from pipeline_viz.watch.measuring.feeds.base import Feed, FeedForEachEpoch
from pipeline_viz.watch.measuring.tags import Supplies
from pipeline_viz.watch.origins import is_a, is_dataset


def undistributed(value: Any) -> Any:
    return (
        getattr(value, "_original_dataset", value)
        if is_a(value, "tensorflow", "DistributedDataset")
        else value
    )


class Feeds:
    """Makes the feeds of one job, which share what their data shares."""

    def __init__(self) -> None:
        self.supplies = Supplies()
        self._tagger: Any = None

    def of(self, read: Read) -> Feed:
        if read.each_epoch:
            return FeedForEachEpoch([self._of(data, read) for data in read.each_epoch])
        return self._of(read.data, read)

    def _of(self, data: Any, read: Read) -> Feed:
        from pipeline_viz.watch.measuring.feeds import arrays, grain, keras, python, pytorch

        if is_dataset(data := undistributed(data)):
            from pipeline_viz.watch.measuring.feeds.tensorflow import DatasetFeed
            from pipeline_viz.watch.measuring.tfdata.tagging import Tagger

            self._tagger = self._tagger or Tagger(self.supplies)
            return DatasetFeed(data, read, self._tagger)
        if isinstance(data, Arrays):
            return arrays.ArrayFeed(data, read, self.supplies)
        if is_a(data, "keras", "PyDataset") and read.reader.call != "loop":
            return keras.feed_of(data, read, self.supplies)
        if is_a(data, "torch", "DataLoader"):
            return pytorch.feed_of(data, read, self.supplies)
        if is_a(data, "grain", "_Dataset"):
            return grain.feed_of(data, self.supplies)
        return python.IterableFeed(data, self.supplies)
