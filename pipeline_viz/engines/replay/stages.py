"""The ops that pass elements on in their order."""

from fractions import Fraction

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.engines.driver import SAMPLE
from pipeline_viz.engines.replay import blocks, sharing
from pipeline_viz.engines.replay.base import PIECE, Iterator, OneInput, Opener
from pipeline_viz.engines.replay.blocks import Block
from pipeline_viz.engines.replay.scope import Scope
from pipeline_viz.plan.cardinality import cardinality
from pipeline_viz.plan.graph import Node, kept_classes
from pipeline_viz.support.arrays import Bools, Ints

_STRETCH = 1 << 16  # labels to look through at a time


class Range(Iterator):
    def __init__(self, node: Node, scope: Scope, ids: range) -> None:
        super().__init__(node, scope)
        self.ids = ids

    def _produce(self, count: int, quiet: bool) -> Block | None:
        ids, self.ids = self.ids[:count], self.ids[count:]
        return (
            blocks.of_ids(np.arange(ids.start, ids.stop, dtype=np.int32), self.scope.run.width)
            if ids
            else None
        )


class RangeOfClass(Iterator):
    """The source and a filter for one class, in one: a mix may hold hundreds, and each drops nearly all."""

    def __init__(self, node: Node, scope: Scope, label: int) -> None:
        super().__init__(node, scope)
        self.ids = scope.samples
        self.label = label

    def _produce(self, count: int, quiet: bool) -> Block | None:
        labels = self.scope.plan.facts.labels
        assert labels is not None
        ids, self.ids = self.ids[:_STRETCH], self.ids[_STRETCH:]
        kept = np.flatnonzero(labels[ids.start : ids.stop] == self.label) + ids.start
        return blocks.of_ids(kept, self.scope.run.width) if ids else None


class Stored(Iterator):
    def __init__(self, node: Node, scope: Scope, block: Block | None = None) -> None:
        super().__init__(node, scope)
        self.put_back(block or self.nothing)

    def _produce(self, count: int, quiet: bool) -> None:
        return None


class Background(Iterator):
    """Stands where TensorFlow reads ahead. It reads no further itself, but notes what that could change."""

    def __init__(self, node: Node, source: Iterator, depth: int, grown_depth: int) -> None:
        super().__init__(node, source.scope)
        self.inputs = [source]
        self.depth = depth
        self.grown_depth = grown_depth
        self.passed = 0

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self.inputs[0].pull(count, quiet)
        self.passed += len(block)
        return block or None

    def close(self) -> None:
        if self.inputs and (watched := sharing.changed_by_reading(self.node)):
            depth = max(self.depth, min(self.passed, self.grown_depth))
            self.scope.probe(lambda: self.inputs[0].pull(depth), watched)
        super().close()


class Take(OneInput):
    def __init__(self, node: Node, scope: Scope, open_node: Opener) -> None:
        super().__init__(node, scope, open_node)
        self.left = node.amount

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self.input.pull(min(count, self.left), quiet)
        self.left -= len(block)
        return block or None


class Stride(OneInput):
    """Skip `first` elements, then keep one in every `stride`: both skip and shard."""

    def __init__(self, node: Node, scope: Scope, open_node: Opener, first: int, stride: int) -> None:
        super().__init__(node, scope, open_node)
        self.gap = first
        self.stride = stride

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self.input.pull(min(self.gap + (count - 1) * self.stride + 1, PIECE), quiet)
        if self.stride == 1:
            kept = block.split(min(self.gap, len(block)))[1]
        else:
            kept = block.pick(np.arange(min(self.gap, len(block)), len(block), self.stride))
        self.gap += len(kept) * self.stride - len(block)
        return kept if len(block) else None


class Filter(OneInput):
    def __init__(self, node: Node, scope: Scope, open_node: Opener, op: m.Filter) -> None:
        super().__init__(node, scope, open_node)
        self.op = op
        self.fruitless = 0

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self.input.pull(min(count, PIECE), quiet)
        if not len(block):
            return None
        if self.fruitless > len(block):  # gallop through a long stretch of other samples
            block = blocks.join([block, self.input.pull(min(self.fruitless, PIECE), quiet=True)])
        kept = block.pick(np.flatnonzero(self._keeps(block.rows[:, SAMPLE])))
        self.fruitless = 0 if len(kept) else self.fruitless + len(block)
        before = self.node.input.extent
        if before.endless and self.fruitless > 20 * before.once + 10_000:
            cause = "filter keeps nothing of what reaches it, so it would wait on the endless input forever"
            raise self.scope.plan.error(cause, self.node)
        return kept

    def _keeps(self, samples: Ints) -> Bools:
        facts = self.scope.plan.facts
        if self.op.keep is None:
            assert facts.labels is not None
            wanted = np.zeros(len(facts.class_names), bool)
            wanted[kept_classes(self.op, facts)] = True
            kept: Bools = wanted.take(facts.labels.take(samples))
            return kept
        above, below = Fraction(self.op.keep).as_integer_ratio()
        return samples.astype(np.int64) * above % below + above >= below


class Batch(OneInput):
    def __init__(self, node: Node, scope: Scope, open_node: Opener, drop_remainder: bool) -> None:
        super().__init__(node, scope, open_node)
        self.drop_remainder = drop_remainder

    def _produce(self, count: int, quiet: bool) -> Block | None:
        size = self.node.amount
        block = self.input.pull(count * size, quiet)
        whole, rest = divmod(len(block), size)
        lengths = np.full(whole, size, np.int64)
        # Fused with a map, batch fills in a remainder before it drops it.
        filled = block if isinstance(self.node.input.op, m.Map) and not quiet else None
        if rest and (quiet or self.drop_remainder):
            block, remainder = block.split(whole * size)
            if quiet:
                self.input.put_back(remainder)
        elif rest:
            lengths = np.append(lengths, rest)
        if block.levels and self.scope.run.strict and not _rectangular(filled or block, size):
            if quiet:
                self.input.put_back(block)
                return None
            cause = "TensorFlow cannot batch batches of unequal length; drop the remainder of the inner batch"
            raise self.scope.plan.error(cause, self.node)
        return block.batched(lengths) or None


def _rectangular(block: Block, size: int) -> bool:
    first_of_batch = np.arange(len(block)) // size * size
    return all((shape == shape[first_of_batch]).all() for shape in (block.levels[0], block.sizes()))


class WorkerSlice(OneInput):
    fruitless = 0  # batches in a row with nothing for this worker

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self.input.pull(count, quiet)
        if not len(block):
            return None
        lengths = block.levels[0]
        piece = -(-lengths // self.scope.plan.workers)
        places = np.arange(int(lengths.sum())) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        own = np.flatnonzero(places // np.repeat(piece, lengths) == self.scope.build.worker)
        kept = np.clip(lengths - piece * self.scope.build.worker, 0, piece)
        self.fruitless = 0 if len(own) else self.fruitless + len(block)
        if self.node.extent.endless and self.fruitless > 2 * self.node.extent.once + 100:
            cause = (
                f"the batches are too small for worker {self.scope.build.worker} ever to get a part of one"
            )
            raise self.scope.plan.error(cause, self.node)
        return block.children.pick(own).batched(kept[kept > 0])


class WorkerBatch(OneInput):
    def __init__(self, node: Node, scope: Scope, open_node: Opener, sizes: list[int]) -> None:
        super().__init__(node, scope, open_node)
        self.sizes = np.array(sizes, np.int64)

    def _produce(self, count: int, quiet: bool) -> Block | None:
        wanted = np.resize(self.sizes, count)
        block = self.input.pull(int(wanted.sum()))  # it ends a pipeline, so no pull is a guess
        self.sizes = np.roll(self.sizes, -count)
        lengths = np.diff(np.minimum(np.cumsum(wanted), len(block)), prepend=0)
        return block.batched(lengths[lengths > 0]) or None


class Unbatch(OneInput):
    def _produce(self, count: int, quiet: bool) -> Block | None:
        return self.input.pull(-(-count // self.node.input.extent.batch[0]), quiet).children or None


class Repeat(OneInput):
    def __init__(self, node: Node, scope: Scope, open_node: Opener) -> None:
        super().__init__(node, scope, open_node)
        self.open_node = open_node
        self.passes = 0
        self.pass_is_empty = True

    def _produce(self, count: int, quiet: bool) -> Block | None:
        if self.passes == self.node.amount:
            return None
        if block := self.input.pull(count, quiet):
            self.pass_is_empty = False
            return block
        if quiet or (self.pass_is_empty and self.node.amount < 0):
            return None
        # TensorFlow opens the next pass before it looks at the count, so the last one is opened in vain.
        self.close_inputs()
        self.input = self.open_node(self.node.input, self.scope)
        self.inputs = [self.input]
        self.passes += 1
        self.pass_is_empty = True
        return self.nothing


class CacheWriter(OneInput):
    def __init__(self, node: Node, scope: Scope, open_node: Opener) -> None:
        super().__init__(node, scope, open_node)
        self.parts = [self.nothing]
        self.missing = cardinality(node.input, scope.plan, len(scope.samples), scope.build.worker)

    def _produce(self, count: int, quiet: bool) -> Block | None:
        if quiet and count >= self.missing:
            count = max(0, int(self.missing) - 1)
        block = self.input.pull(count, quiet)
        self.parts.append(block)
        self.missing -= len(block)
        memory = self.scope.memory(self.node)
        if not quiet and memory.cached is None and (self.missing == 0 or len(block) < count):
            memory.cached = blocks.join(self.parts)
        return block or None
