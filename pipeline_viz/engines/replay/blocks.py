"""Runs of consecutive elements, as arrays. An element is a sample, or a batch of elements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline_viz.support.arrays import Ints, ragged_indices


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    rows: Ints  # int32, a row for each draw; never changed once in a block
    levels: tuple[Ints, ...] = ()  # outermost first: how many children each batch has

    def __len__(self) -> int:
        return len(self.levels[0] if self.levels else self.rows)

    @property
    def children(self) -> "Block":
        return Block(self.rows, self.levels[1:])

    def batched(self, lengths: Ints) -> "Block":
        return Block(self.rows, (lengths, *self.levels))

    def split(self, count: int) -> tuple["Block", "Block"]:
        if not self.levels:
            return Block(self.rows[:count]), Block(self.rows[count:])
        head, tail = self.levels[0][:count], self.levels[0][count:]
        first, second = self.children.split(int(head.sum()))
        return first.batched(head), second.batched(tail)

    def pick(self, indices: Ints) -> "Block":
        if not self.levels:
            return Block(self.rows.take(indices, axis=0))
        return self.children.pick(ragged_indices(self.levels[0], indices)).batched(self.levels[0][indices])

    def sizes(self) -> Ints:
        """The draws in each element."""
        if not self.levels or not len(self):
            return np.ones(len(self), np.int64)
        lengths = self.levels[0]
        if len(self.levels) == 1:
            return lengths
        return np.add.reduceat(self.children.sizes(), np.cumsum(lengths) - lengths)


def empty(width: int, depth: int) -> Block:
    return Block(np.empty((0, width), np.int32), (np.empty(0, np.int64),) * depth)


def of_ids(ids: Ints, width: int) -> Block:
    """Samples that carry their own label and have come through no mix."""
    column = ids.astype(np.int32, copy=False)[:, None]
    return Block(column if width == 1 else np.hstack([column, column, np.full_like(column, -1)]))


def join(blocks: Sequence[Block]) -> Block:
    """At least one block must be given, if only an empty one."""
    full = [block for block in blocks if len(block.rows)]
    if len(full) < 2:
        return full[0] if full else blocks[0]
    levels = zip(*(block.levels for block in full), strict=True)
    return Block(np.concatenate([block.rows for block in full]), tuple(map(np.concatenate, levels)))
