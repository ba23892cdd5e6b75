"""zip, concatenate and sample_from_datasets."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.engines.driver import BRANCH, PARTNER, SAMPLE
from pipeline_viz.engines.replay import blocks, sharing, weights
from pipeline_viz.engines.replay.base import PIECE, Iterator, Opener
from pipeline_viz.engines.replay.blocks import Block
from pipeline_viz.engines.replay.philox import Randoms
from pipeline_viz.engines.replay.scope import Scope
from pipeline_viz.plan.graph import Node, live_branches
from pipeline_viz.support.arrays import Ints


class Concatenate(Iterator):
    def __init__(self, node: Node, scope: Scope, open_node: Opener) -> None:
        super().__init__(node, scope)
        self.open_node = open_node
        self.waiting = list(node.inputs[1:])
        self.inputs = [open_node(node.input, scope)]

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self.inputs[0].pull(count, quiet)
        if block or quiet or not self.waiting:
            return block or None
        self.close_inputs()
        self.inputs = [self.open_node(self.waiting.pop(0), self.scope)]
        return self.nothing


class _SideBySide(Iterator):
    """Branches that are open at once. One element at a time may open passes; the rest come quietly."""

    def __init__(self, node: Node, scope: Scope, open_node: Opener, branches: Sequence[Node]) -> None:
        super().__init__(node, scope)
        self.branches = [open_node(branch, scope) for branch in branches]
        self.inputs = list(self.branches)
        self.contested = {each: scope.memory(each).version for each in sharing.contested(node)}

    def _produce(self, count: int, quiet: bool) -> Block | None:
        block = self._many(min(count, PIECE)) or (None if quiet else self._one())
        for each, version in self.contested.items():
            if self.scope.memory(each).version != version:
                self.scope.race(each)
        return block

    @abstractmethod
    def _many(self, count: int) -> Block:
        """Up to `count` elements, from quiet pulls."""

    @abstractmethod
    def _one(self) -> Block | None:
        """The next element, whatever it takes; None at the end."""


class Zip(_SideBySide):
    def __init__(self, node: Node, scope: Scope, open_node: Opener) -> None:
        super().__init__(node, scope, open_node, node.inputs)

    def _one(self) -> Block | None:
        parts = [branch.pull(1) for branch in self.branches]  # TensorFlow asks all, even after one has ended
        return self._joined(parts) if all(parts) else None

    def _many(self, count: int) -> Block:
        parts = []
        for branch in self.branches:
            parts.append(branch.pull(count, quiet=True))
            count = len(parts[-1])
        for index, branch in enumerate(self.branches):
            parts[index], surplus = parts[index].split(count)
            branch.put_back(surplus)
        return self._joined(parts)

    def _joined(self, parts: Sequence[Block]) -> Block:
        op = self.node.op
        return parts[0] if isinstance(op, m.Zip) and op.independent else _paired(parts)


def _paired(parts: Sequence[Block]) -> Block:
    """The first branch's samples, each with the first label that is not its own, if there is one."""
    first = parts[0]
    rows, sizes = first.rows.copy(), first.sizes()
    for other in parts[1:]:
        partners, other_sizes = other.rows[:, PARTNER], other.sizes()
        if not np.array_equal(sizes, other_sizes):
            place = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            at = place + np.repeat(np.cumsum(other_sizes) - other_sizes, sizes)
            partners = np.where(place < np.repeat(other_sizes, sizes), partners.take(at, mode="clip"), -1)
        rows[:, PARTNER] = np.where(rows[:, PARTNER] == rows[:, SAMPLE], partners, rows[:, PARTNER])
    return Block(rows, first.levels)


class Mix(_SideBySide):
    def __init__(self, node: Node, scope: Scope, open_node: Opener, op: m.Mix) -> None:
        self.numbers = live_branches(op)
        super().__init__(node, scope, open_node, [node.inputs[number] for number in self.numbers])
        self.stop_on_empty = op.stop_on_empty_dataset
        self.randoms = Randoms(scope.memory(node).pair)  # the same picks for every iterator
        self.thresholds = weights.thresholds(op)
        self.alive = np.ones(len(self.numbers), bool)
        self.picks: Ints = np.empty(0, np.int64)
        self.reach = 64  # how far to guess; a guess is cut short where a branch's pass ends
        self.is_held_up = False  # the next pick is of a branch whose quiet pull has stopped

    def _upcoming(self, count: int) -> Ints:
        """At least one and at most `count` of the next picks that fall on a live branch."""
        wanted = count
        while not len(self.picks):
            chances = self.randoms.uniforms(wanted) * self.thresholds[-1]
            picks = np.searchsorted(self.thresholds, chances, side="right")
            self.picks, wanted = picks[self.alive[picks]], min(2 * wanted, PIECE)
        return self.picks[:count]

    def _one(self) -> Block | None:
        self.is_held_up = False
        picks = self._upcoming(1)
        pick = int(picks[0])
        self.picks = self.picks[1:]
        if block := self.branches[pick].pull(1):
            return self._tagged(block, picks)
        self.alive[pick] = False
        self.picks = self.picks[self.picks != pick]
        return None if self.stop_on_empty or not self.alive.any() else self.nothing

    def _many(self, count: int) -> Block:
        if self.is_held_up:
            return self.nothing
        picks = self._upcoming(min(count, self.reach))
        by_branch = np.argsort(picks.astype(np.uint16), kind="stable")  # small keys get a radix sort
        wanted = np.bincount(picks, minlength=len(self.branches))
        picked = np.flatnonzero(wanted)
        parts = {pick: self.branches[pick].pull(int(wanted[pick]), quiet=True) for pick in picked.tolist()}
        got = np.array([len(part) for part in parts.values()])
        after_last = (np.cumsum(wanted) - wanted)[picked] + got
        cut = int(by_branch[after_last[got < wanted[picked]]].min(initial=len(picks)))
        self.is_held_up = cut < len(picks)
        self.reach = max(64, (self.reach + cut) // 2 if self.is_held_up else min(PIECE, 2 * self.reach))
        self.picks = self.picks[cut:]
        used = np.bincount(picks[:cut], minlength=len(self.branches)).tolist()
        for pick, part in parts.items():
            if used[pick] < len(part):
                parts[pick], surplus = part.split(used[pick])
                self.branches[pick].put_back(surplus)
        order = np.empty(cut, np.int64)
        order[by_branch[by_branch < cut]] = np.arange(cut)
        return self._tagged(blocks.join(list(parts.values())).pick(order), picks[:cut])

    def _tagged(self, block: Block, picks: Ints) -> Block:
        rows = block.rows.copy()
        rows[:, BRANCH] = np.repeat(np.take(self.numbers, picks), block.sizes())
        return Block(rows, block.levels)
