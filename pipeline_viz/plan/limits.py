"""The limits of a job, checked before anything can crash or hang."""

import math

from pipeline_viz import model as m
from pipeline_viz.plan.graph import Node, Plan
from pipeline_viz.plan.work import work_of

MAX_SIZE = 10**9  # also of a buffer
MAX_BATCH_DRAWS = 10**8
MAX_BATCH_DEPTH = 8
MAX_CLASSES = MAX_FILES = 10**7
MAX_WORK = 10**11  # elements moved in one trial
MAX_ELEMENTS = 10**18
MAX_EPOCHS = 10**6
MAX_WORKERS = 4096
MAX_OPEN_FILES = 100_000
MAX_ITERATORS = 2000  # in one stream: TensorFlow makes one for each path to the source
MAX_TRIALS = 10_000


def objection(node: Node) -> str | None:
    op = node.op
    if isinstance(op, m.Shuffle | m.Prefetch | m.Batch | m.Interleave) and node.amount > MAX_SIZE:
        return f"{op.name}: {node.amount:,} is above the limit of {MAX_SIZE:,}"
    if node.extent.batch_size > MAX_BATCH_DRAWS:
        return f"a batch of {node.extent.batch_size:,} draws is above the limit of {MAX_BATCH_DRAWS:,}"
    if len(node.extent.batch) > MAX_BATCH_DEPTH:
        return f"batches are nested more than {MAX_BATCH_DEPTH} deep"
    if MAX_ELEMENTS < node.extent.most < math.inf:
        return f"this makes more elements than the limit of {MAX_ELEMENTS:.0e}"
    if isinstance(op, m.Interleave) and op.cycle_length > MAX_OPEN_FILES:
        return f"interleave: cycle_length {op.cycle_length:,} is above the limit of {MAX_OPEN_FILES:,}"
    if isinstance(op, m.Map | m.Interleave) and (op.num_parallel_calls or 0) > MAX_WORKERS:
        return f"{op.name}: num_parallel_calls is above the limit of {MAX_WORKERS:,}"
    if isinstance(op, m.Interleave) and (op.num_parallel_calls or 0) > op.cycle_length:
        return "interleave: num_parallel_calls must not be above cycle_length"
    if isinstance(op, m.Join) and _iterators(node) > MAX_ITERATORS:
        return f"the branches multiply to more than {MAX_ITERATORS:,} iterators"
    return None


def check_plan(plan: Plan) -> None:
    recipe = plan.recipe
    if plan.workers > MAX_WORKERS:
        raise recipe.error(f"workers is above the limit of {MAX_WORKERS:,}", ("workers",))
    if plan.loop.epochs > MAX_EPOCHS:
        raise recipe.error(f"epochs is above the limit of {MAX_EPOCHS:,}", ("loop", "epochs"))
    if (total := work_of(plan)) > MAX_WORK:
        largest = max(plan.nodes, key=lambda node: node.amount if not isinstance(node.op, m.Shuffle) else 0)
        loop_size = plan.loop.epochs * (plan.loop.steps_per_epoch or 1)
        cause = f"one trial would take the work of {total:.1e} draws, above the limit of {MAX_WORK:.0e}"
        raise plan.error(cause, largest) if largest.amount > loop_size else recipe.error(cause, ("loop",))


def _iterators(node: Node) -> int:
    return 1 + sum(map(_iterators, node.inputs))
