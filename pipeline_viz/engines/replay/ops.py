"""The iterator for each op, after the rewrites that TensorFlow applies to a pipeline."""

from typing import assert_never

from pipeline_viz import model as m
from pipeline_viz.engines.replay import joins, sharing, stages
from pipeline_viz.engines.replay.base import Iterator, Opener
from pipeline_viz.engines.replay.interleave import Interleave
from pipeline_viz.engines.replay.scope import Scope
from pipeline_viz.engines.replay.shuffle import Shuffle
from pipeline_viz.plan.graph import Node, kept_classes, shard_of
from pipeline_viz.plan.optimiser import past_no_ops


def open_node(node: Node, scope: Scope) -> Iterator:
    iterator = _open(node, scope)
    return scope.run.tap(node, iterator) if scope.run.tap else iterator


def _open(node: Node, scope: Scope) -> Iterator:
    node = past_no_ops(node, scope.plan.workers)
    op = node.op
    match op:
        case None:
            return stages.Range(node, scope, scope.samples)
        case m.ListFiles():
            return stages.Range(node, scope, range(scope.plan.facts.files))
        case m.Map() | m.Prefetch() | m.Opaque():
            return _opener_for(node)(node.input, scope)
        case m.Shuffle():
            return Shuffle(node, scope, open_node)
        case m.Repeat():
            before = past_no_ops(node.input, scope.plan.workers)
            if node.amount == 0:
                return stages.Stored(node, scope)
            if isinstance(before.op, m.Shuffle):
                return Shuffle(before, scope, open_node, node.amount)
            return stages.Repeat(node, scope, open_node)
        case m.WorkerBatch():
            sizes = op.sizes(scope.plan.workers, scope.build.worker)
            return stages.WorkerBatch(node, scope, open_node, sizes)
        case m.Batch():
            return stages.Batch(node, scope, _opener_for(node), op.drop_remainder)
        case m.Unbatch():
            return stages.Unbatch(node, scope, open_node)
        case m.WorkerSlice():
            return stages.WorkerSlice(node, scope, open_node)
        case m.Take():
            return stages.Take(node, scope, open_node) if node.amount else stages.Stored(node, scope)
        case m.Skip():
            if node.amount < 0:
                return stages.Stored(node, scope)
            return stages.Stride(node, scope, open_node, node.amount, 1)
        case m.Shard():
            shards, index = shard_of(op, scope.plan.workers, scope.build.worker)
            return stages.Stride(node, scope, open_node, index, shards)
        case m.Filter():
            labels = kept_classes(op, scope.plan.facts)
            if len(labels) == 1 and node.input.op is None and not scope.run.tap:
                return stages.RangeOfClass(node, scope, labels[0])
            return stages.Filter(node, scope, open_node, op)
        case m.Cache():
            cached = scope.recall(node).cached
            return (
                stages.CacheWriter(node, scope, open_node)
                if cached is None
                else stages.Stored(node, scope, cached)
            )
        case m.Interleave():
            return Interleave(node, scope, _opener_for(node), op)
        case m.Zip():
            return joins.Zip(node, scope, open_node)
        case m.Concatenate():
            return joins.Concatenate(node, scope, open_node)
        case m.Mix():
            return joins.Mix(node, scope, open_node, op)
        case _:
            assert_never(op)


def _opener_for(reader: Node) -> Opener:
    """Opens the input of an op that may read it in the background."""
    depth, grown = sharing.read_ahead(reader), sharing.grown_read_ahead(reader)

    def open_input(node: Node, scope: Scope) -> Iterator:
        iterator = open_node(node, scope)
        return stages.Background(node, iterator, depth, grown) if depth and node is reader.input else iterator

    return open_input
