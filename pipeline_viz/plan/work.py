"""An estimate of how long a job takes to draw."""

import math

from pipeline_viz import model as m
from pipeline_viz.plan.extents import kept_share
from pipeline_viz.plan.graph import Node, Plan, branch_shares, shard_of

_OPENING_WORK = 2000  # opening an iterator costs about as much as moving this many elements


def work_of(plan: Plan) -> float:
    """About how many elements one trial moves, those that are skipped or left in buffers included."""
    total = 0.0
    for name, node in plan.streams.items():
        steps, epochs = plan.likely_steps(name), plan.epochs(name)
        if plan.restarts(name):
            total += epochs * (_OPENING_WORK + _work(node, steps, plan))
        else:
            total += _work(node, steps * epochs, plan)
    return total * plan.workers


def _work(node: Node, wanted: float, plan: Plan) -> float:
    wanted = min(wanted, node.extent.likely)
    op = node.op
    if not node.inputs:
        return wanted
    match op:
        case m.Repeat():
            each = max(1, node.input.extent.likely)
            passes = max(1, wanted / each, 0 if wanted else op.count)
            return passes * (_OPENING_WORK / 10 + _work(node.input, min(wanted, each), plan))
        case m.Interleave() if node.inner is not None:
            each = max(1, node.inner.extent.likely)
            files = min(node.input.extent.likely, wanted / each + op.cycle_length)
            inside = _OPENING_WORK / 10 + _work(node.inner, min(wanted / max(1, files), each), plan)
            return _work(node.input, files, plan) + files * inside
        case m.Mix():
            picks = zip(node.inputs, branch_shares(op), strict=True)
            return sum(_work(branch, wanted * share, plan) for branch, share in picks)
        case m.Shuffle() | m.Skip():
            wanted += max(0, node.amount)
        case m.Batch():
            wanted = max(1, wanted) * node.amount
        case m.Unbatch():
            wanted /= node.input.extent.batch[0]
        case m.Shard():
            wanted *= shard_of(op, plan.workers, 0)[0]
        case m.Filter():
            share = kept_share(op, plan.facts)
            wanted = wanted / share if share else math.inf
    return sum(_work(parent, wanted, plan) for parent in node.inputs)
