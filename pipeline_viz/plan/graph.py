"""The frozen graph that engines run. A node is one dataset object; consumers may share it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from pipeline_viz.recipe import model as m
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import TRAIN


@dataclass(frozen=True)
class Extent:
    """How many elements one iterator over a node yields, and what they are. Endless is ``inf``."""

    most: float
    likely: float
    once: float  # the likely count with every repeat left out
    batch: tuple[int, ...] = ()  # the shape of a full element
    files: bool = False  # the elements are files, not samples
    repeated: bool = False
    straddles: bool = False  # a batch may hold the end of one pass and the start of the next

    @property
    def endless(self) -> bool:
        return math.isinf(self.most)

    @property
    def batch_size(self) -> int:
        return math.prod(self.batch)


@dataclass(frozen=True, eq=False)
class Node:
    key: int  # the place in build order
    op: m.Op | None  # None for the samples themselves: of the source or, inside interleave, of one file
    extent: Extent
    inputs: tuple["Node", ...] = ()
    amount: int = 0  # the op's buffer size, count, batch size or block length, with shares worked out
    inner: "Node | None" = None  # what interleave makes of each file

    @property
    def input(self) -> "Node":
        return self.inputs[0]

    @property
    def site(self) -> m.Site:
        return m.Site() if self.op is None else self.op.site

    @cached_property
    def lineage(self) -> tuple["Node", ...]:
        """This node and all that feed it, in build order, without the nodes inside interleave."""
        found = {node.key: node for parent in self.inputs for node in parent.lineage}
        return (*(found[key] for key in sorted(found)), self)

    def upstream(self, *kinds: type[m.BaseOp]) -> list["Node"]:
        """The nodes with these ops, from the source down to this one, those inside interleave too."""
        found = []
        for node in self.lineage:
            found += node.inner.upstream(*kinds) if node.inner else []
            found += [node] if isinstance(node.op, kinds) else []
        return found


@dataclass(frozen=True, eq=False)
class Plan:
    recipe: m.Recipe
    facts: Facts
    streams: Mapping[str, Node]
    nodes: tuple[Node, ...]  # in build order, without the nodes inside interleave
    workers: int
    loop: m.Loop

    def error(self, cause: str, node: Node) -> InputError:
        return self.recipe.error(cause, node.site)

    def step_limit(self, stream: str) -> int | None:
        return self.loop.steps_per_epoch if stream == TRAIN else None

    def restarts(self, stream: str) -> bool:
        """Whether each epoch reads the stream through a new iterator."""
        return stream != TRAIN or self.loop.iterator != "continue"

    def likely_steps(self, stream: str) -> float:
        """Of one worker in one epoch."""
        extent, limit = self.streams[stream].extent, self.step_limit(stream)
        if limit is not None:
            return min(limit, extent.likely)
        return 2 * extent.once if extent.endless else extent.likely

    @property
    def likely_draws(self) -> int:
        """In one trial."""
        each = (self.likely_steps(name) * node.extent.batch_size for name, node in self.streams.items())
        return math.ceil(sum(each) * self.loop.epochs * self.workers)

    def all_nodes(self, *kinds: type[m.BaseOp]) -> Iterator[Node]:
        yield from {n.key: n for stream in self.streams.values() for n in stream.upstream(*kinds)}.values()


def shard_of(op: m.Shard, workers: int, worker: int) -> tuple[int, int]:
    """The number of shards and the index that this worker's shard uses."""
    return op.num_shards or workers, worker if op.index is None else op.index


def live_branches(op: m.Mix) -> list[int]:
    """TensorFlow leaves out the branches of weight 0."""
    return [index for index in range(len(op.datasets)) if op.weights is None or op.weights[index] > 0]


def branch_shares(op: m.Mix) -> list[float]:
    weights = op.weights or (1.0,) * len(op.datasets)
    return [weight / sum(weights) for weight in weights]


def kept_classes(op: m.Filter, facts: Facts) -> list[int]:
    return [facts.class_names.index(name) for name in op.classes or ()]
