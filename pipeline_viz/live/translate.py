"""Each node as the ops that order samples in the same way, or as an opaque op that says what it may do."""

import itertools
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from pipeline_viz import model as m
from pipeline_viz.live import filters, mixes
from pipeline_viz.live.columns import apply
from pipeline_viz.live.effects import LIKE_A_MAP, NO_EFFECT, effects
from pipeline_viz.live.graphs import read_serialised
from pipeline_viz.live.layout import Layout
from pipeline_viz.live.maps import parallelism, read_map
from pipeline_viz.live.nodes import DatasetNode, Unreadable, is_source, sample_inputs, upstream
from pipeline_viz.live.notes import Notes
from pipeline_viz.live.openers import gives_one_element
from pipeline_viz.live.parts import Parts
from pipeline_viz.live.randomness import may_randomise
from pipeline_viz.live.seeds import UNSEEDED, HeldSeeds
from pipeline_viz.live.selection import Sources
from pipeline_viz.live.settings import Settings
from pipeline_viz.live.sizes import element_bytes
from pipeline_viz.live.terms import term_of
from pipeline_viz.live.wiring import Wired, elements
from pipeline_viz.model.values import AUTOTUNE, Share
from pipeline_viz.sources.array_labels import Labels

_MOST_NESTED_JOINS = 8  # a longer row of concatenates, as a loop builds it, becomes one op


class Translator:
    def __init__(
        self,
        parts: Parts,
        layout: Layout,
        labels: Labels | None,
        settings: Settings,
        unpaired: Collection[DatasetNode],
        notes: Notes,
    ) -> None:
        self.parts, self.layout, self.labels, self.settings = parts, layout, labels, settings
        self.unpaired, self.notes = unpaired, notes
        self._ids = itertools.count(1)
        self._wired: dict[DatasetNode, Wired | None] = dict.fromkeys(parts.file_starts)
        self._cache_files: set[str] = set()
        self._sources = Sources(parts, layout, self._ids)

    def stream(self, last: DatasetNode) -> Wired | None:
        return self._sources.as_samples(last, self._wire(last))

    def _wire(self, node: DatasetNode) -> Wired | None:
        if node not in self._wired:
            try:
                self._wired[node] = self._sources.wire(node) if is_source(node) else self._translate(node)
            except Unreadable:
                self._wired[node] = self._opaque(node, self._wire(sample_inputs(node)[0]), effects(node))
        return self._wired[node]

    def _add(self, node: DatasetNode, op: m.Op, *inputs: Wired | None, **more: Any) -> Wired:
        """An op that stands for the node, or for a piece of what it does."""
        wired = Wired(op, inputs, **more)
        known = inputs[0].op.provenance.sample_bytes if inputs[0] else None
        changes_values = node.kind in LIKE_A_MAP or node in self.parts.openers or isinstance(op, m.Opaque)
        size = element_bytes(node, wired.elements.depth)
        provenance = replace(
            node.provenance,
            id=next(self._ids),
            term=term_of(node, op),
            function=node.function.fingerprint if node.function else None,
            sample_bytes=size if changes_values else known or size,
        )
        wired.op = op.changed(provenance=provenance)
        return wired

    def _opaque(
        self, node: DatasetNode, before: Wired | None, may: Sequence[str], what: str | None = None
    ) -> Wired:
        op = m.Opaque(what="…", may=tuple(may))
        wired = self._add(node, op, before)
        what = what or wired.op.provenance.term
        wired.op = wired.op.changed(what=what).noting(term=what)
        return wired

    def _translate(self, node: DatasetNode) -> Wired | None:
        if node.kind == "Zip":
            return self._zip(node)
        if node.kind == "DirectedInterleave":
            return self._mix(node)
        if node.kind == "Concatenate":
            return self._concatenate(node)
        before = self._wire(node.inputs[0])
        if node in self.parts.openers:
            return self._interleave(node, before)
        match node.kind:
            case "Filter":
                return self._filter(node, before)
            case "Cache" | "Snapshot":
                return self._cache(node, before)
            case "Shuffle":
                return self._shuffle(node, before)
            case "ShuffleAndRepeat":
                return self._add(node, m.Repeat(count=_count(node)), self._shuffle(node, before))
            case "Repeat" | "Take" | "Skip":
                return self._add(node, m.OPS[node.method].model_validate({"count": _count(node)}), before)
            case "Batch":
                return self._batch(node, before, node.number("batch_size"))
            case "MapAndBatch":
                return self._batch(node, self._map(node, before), node.number("batch_size"))
            case "Unbatch":
                return self._unbatch(node, before)
            case "Rebatch":
                return self._rebatch(node, before)
            case "Prefetch":
                return self._add(node, m.Prefetch(buffer_size=node.number("buffer_size")), before)
            case "Shard":
                return self._shard(node, before)
            case "FlatMap" if _slices_its_input(node):
                return self._unbatch(node, before)
            case "Interleave" | "FlatMap" if gives_one_element(node):
                return self._map(node, before)
            case "Map" if node.function and node.function.is_identity and self.settings.removes_no_ops:
                return before
            case kind if kind in LIKE_A_MAP:
                return self._map(node, before)
            case kind if kind in NO_EFFECT:
                # TensorFlow fuses a shuffle with a repeat only if nothing stands between them.
                follows_shuffle = before is not None and isinstance(before.op, m.Shuffle)
                return self._opaque(node, before, ()) if follows_shuffle else before
        raise Unreadable

    def _map(self, node: DatasetNode, before: Wired | None) -> Wired:
        op, seeds = read_map(node, self.settings.deterministic, node not in self.unpaired, self.notes)
        return self._add(node, op, before, seeds=seeds)

    def _shuffle(self, node: DatasetNode, before: Wired | None) -> Wired:
        size = node.number("buffer_size")
        if size < 0 and any(each.kind in ("Repeat", "Concatenate") for each in upstream(node.inputs)):
            self.notes.add("A shuffle of its whole input was given a buffer the size of the source.")
        reshuffles = node.arguments.get("reshuffle_each_iteration")
        op = m.Shuffle(
            buffer_size=size if size > 0 else Share(Decimal(100)),
            reshuffle_each_iteration=reshuffles is None or bool(reshuffles),
        )
        return self._add(node, op, before, seeds=_seeds(node))

    def _batch(self, node: DatasetNode, before: Wired | None, size: int) -> Wired:
        op = m.Batch(batch_size=size, drop_remainder=node.flag("drop_remainder"))
        return self._add(node, op, self._sources.as_samples(node, before))

    def _unbatch(self, node: DatasetNode, before: Wired | None) -> Wired:
        if not elements(before).depth:
            raise Unreadable
        return self._add(node, m.Unbatch(), before)

    def _rebatch(self, node: DatasetNode, before: Wired | None) -> Wired:
        sizes = np.ravel(node.arguments["batch_sizes"]).tolist()
        wired = self._batch(node, self._unbatch(node, before), max(sizes))
        if len(set(sizes)) == 1:
            return wired
        self.notes.add(
            f".rebatch({sizes}) keeps the order; its batches are all drawn with {max(sizes)} samples."
        )
        return self._opaque(node, wired, effects(node))

    def _shard(self, node: DatasetNode, before: Wired | None) -> Wired:
        shards, index = node.number("num_shards"), node.number("index")
        if 1 < shards == self.settings.workers:
            self.notes.add(f"In .shard({shards}, {index}), {index} was taken to be the worker's own number.")
            return self._add(node, m.Shard(), before)
        self.notes.add(
            f".shard({shards}, {index}) was read as it stands, for one worker.",
            f"For all of them, give workers={shards}.",
        )
        return self._add(node, m.Shard(num_shards=shards, index=index), before)

    def _cache(self, node: DatasetNode, before: Wired | None) -> Wired:
        if elements(before).endless:
            self.notes.add(f".{node.method}() follows an endless repeat, so it never replays and only grows.")
            return self._opaque(node, before, ())
        wired = self._add(node, m.Cache(), before)
        if node.kind == "Snapshot":
            return self._opaque(node, wired, effects(node))
        if not (name := os.fsdecode(np.asarray(node.arguments.get("filename")).item() or "")):
            return wired
        is_taken = name in self._cache_files or Path(f"{name}.index").exists()
        self._cache_files.add(name)
        if is_taken:
            return self._opaque(node, wired, ("generate",), f"what was written to the cache {name!r} before")
        self.notes.add(
            f"The cache {name!r} does not exist yet. A later run will replay this run's first pass."
        )
        return wired

    def _interleave(self, node: DatasetNode, before: Wired | None) -> Wired:
        last = self.parts.openers[node].last
        parallel = parallelism(node, self.settings.deterministic)
        cycle, block = 1, 1
        if node.kind == "Interleave":
            cycle, block = node.number("cycle_length"), node.number("block_length")
        if cycle == AUTOTUNE:
            cycle = _default_cycle(parallel.get("num_parallel_calls"))
            self.notes.add(
                f"An interleave leaves cycle_length to the machine; it was read as {cycle}, as on this one."
            )
        if block > 1 and node.arguments.get("class") == "ParallelInterleaveDataset":
            self.notes.add(
                "parallel_interleave was read as interleave, which moves on to the next file at another "
                "point when one ends, so the order is of the same kind but not the same."
            )
        op = m.Interleave(cycle_length=cycle, block_length=block, **parallel)
        return self._add(node, op, before, inner=None if last is None else self._wire(last))

    def _filter(self, node: DatasetNode, before: Wired | None) -> Wired | None:
        """Exact where the verdict on each sample can be worked out, and other ops can select the same."""
        assert node.function is not None
        if elements(before).depth or elements(before).are_files:
            raise Unreadable
        ids, kept = [], []
        for part in self.parts.under(node):
            ids.append(self.layout.ids(part))
            kept.append(apply(node.function, 0, partial(self.parts.column, node.inputs[0], part=part)))
        verdicts = [
            each for each, at in zip(kept, ids, strict=True) if each is not None and each.shape == at.shape
        ]
        if len(verdicts) < len(ids):
            raise Unreadable
        in_order = self.parts.in_stored_order(node.inputs[0])
        ops = filters.equivalent(np.concatenate(ids), np.concatenate(verdicts), self.labels, in_order)
        if ops is None:
            raise Unreadable
        for op in ops:
            before = self._add(node, op, before)
        return before

    def _join(
        self, node: DatasetNode, op: m.Op, branches: Sequence[Wired | None], seeds: HeldSeeds | None = None
    ) -> Wired:
        if not all(elements(each).are_files for each in branches):
            branches = [self._sources.as_samples(node, each) for each in branches]
        unlike = len({elements(each).depth for each in branches}) > 1
        if unlike or (isinstance(op, m.Zip) and elements(branches[0]).are_files):
            return self._opaque(
                node, branches[0], ("drop", "reorder") if isinstance(op, m.Zip) else ("generate",)
            )
        return self._add(node, op, *branches, seeds=seeds)

    def _branches(self, node: DatasetNode) -> list[Wired | None]:
        return list(map(self._wire, sample_inputs(node)))

    def _concatenate(self, node: DatasetNode) -> Wired | None:
        in_a_row = list(node.inputs)
        while in_a_row[0].kind == "Concatenate":
            in_a_row[:1] = in_a_row[0].inputs
        branches = []
        for each in in_a_row if len(in_a_row) > _MOST_NESTED_JOINS else node.inputs:
            branches.append(self._wire(each))
            if elements(branches[-1]).endless:  # the rest is never read
                break
        return branches[0] if len(branches) == 1 else self._join(node, m.Concatenate(datasets={}), branches)

    def _zip(self, node: DatasetNode) -> Wired | None:
        self.parts.under(node)
        branches, unrelated = sample_inputs(node), self.parts.unrelated.get(node, [])
        paired = [branches[0], *(each for each in branches[1:] if each not in unrelated)]
        wired = self._wire(paired[0])
        side_by_side = all(self.parts.in_stored_order(each) and _only_prepares(each) for each in paired)
        if len(branches) == 1:  # it adds a counter, seeds or a constant
            wired = self._add(node, m.Map(), wired)
        elif len(paired) > 1 and not side_by_side:
            wired = self._join(node, m.Zip(datasets={}), list(map(self._wire, paired)))
        if unrelated:
            wired = self._join(
                node, m.Zip(datasets={}, independent=True), [wired, *map(self._wire, unrelated)]
            )
        if any(_may_run_out(each) for each in node.inputs if each not in branches):
            return self._opaque(node, wired, ("drop",))
        return wired

    def _mix(self, node: DatasetNode) -> Wired:
        picker = mixes.seeded_picker(node.inputs[0])
        weights = mixes.fixed_weights(node.inputs[0]) if picker else None
        stops = bool(node.arguments["stop_on_empty_dataset"])
        op = m.Mix.model_construct(datasets={}, weights=weights or None, stop_on_empty_dataset=stops)
        if picker is None or weights is None:  # an even mix at least reaches the same samples
            what = "sample_from_datasets(…) with weights that change" if picker else "choose_from_datasets(…)"
            return self._opaque(node, self._join(node, op, self._branches(node)), effects(node), what)
        wired = self._join(node, op, self._branches(node), _seeds(picker))
        if picker.arguments.get("rerandomize_each_iteration") and _seeds(picker).pair != UNSEEDED:
            return self._opaque(node, wired, ("reorder", "drop"), "rerandomize_each_iteration=True")
        return wired


def _count(node: DatasetNode) -> int:
    return max(-1, node.number("count"))


def _seeds(node: DatasetNode) -> HeldSeeds:
    return HeldSeeds((node.number("seed"), node.number("seed2")))


def _only_prepares(node: DatasetNode) -> bool:
    """Whether nothing in a zip's branch matters to any rule."""
    return not any(each.kind == "Cache" or may_randomise(each) for each in upstream([node]))


def _may_run_out(node: DatasetNode) -> bool:
    kinds = {each.kind for each in upstream([node])}
    return "Take" in kinds or ("Tensor" in kinds and "Repeat" not in kinds)


def _slices_its_input(node: DatasetNode) -> bool:
    """Whether it is ``flat_map(from_tensor_slices)``."""
    return node.function is not None and node.function.ops - {"Identity", "NoOp"} == {"TensorSliceDataset"}


def _default_cycle(parallel_calls: int | None) -> int:
    """Ask TensorFlow, by building such an op."""
    probe = tf.data.Dataset.range(1).interleave(tf.data.Dataset.range, num_parallel_calls=parallel_calls)
    return max(read_serialised(probe, {}).number("cycle_length"), parallel_calls or 1)
