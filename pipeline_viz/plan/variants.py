"""Other plans for the same recipe, which answer what a stream holds and what a longer loop would do."""

from dataclasses import replace

from pipeline_viz.plan.build import build_plan
from pipeline_viz.plan.graph import Plan
from pipeline_viz.recipe import model as m


def single_read(plan: Plan, stream: str, *, remainders: bool = False, unsharded: bool = False) -> Plan:
    """One full read of a stream without its repeats. Nodes keep their keys, and so their seeds.

    `remainders` keeps what ``drop_remainder`` drops; `unsharded` is one worker that reads every shard.
    """
    after_repeat = {node.key for node in plan.all_nodes(m.Batch, m.Skip) if node.input.extent.repeated}

    def rewrite(key: int, op: m.Op) -> m.Op:
        match op:
            case m.Repeat() if op.count != 0:
                return op.model_copy(update={"count": 1})
            # Past a repeat these lose no sample: the next pass brings it.
            case m.Batch() if remainders or key in after_repeat:
                return op.model_copy(update={"drop_remainder": False})
            case m.Skip() if key in after_repeat and op.count != -1:
                return op.model_copy(update={"count": 0})
            case m.Mix():
                return op.model_copy(update={"stop_on_empty_dataset": False})
            case m.Shard() if unsharded and op.index is None:
                return op.model_copy(update={"num_shards": 1, "index": 0})
        return op

    read = build_plan(plan.recipe, plan.facts, rewrite)
    workers = 1 if unsharded else plan.workers
    return replace(read, streams={stream: read.streams[stream]}, workers=workers, loop=m.Loop())


def with_epochs(plan: Plan, epochs: int) -> Plan:
    return replace(plan, loop=plan.loop.model_copy(update={"epochs": epochs}))


def shortened(plan: Plan, passes: int) -> Plan:
    """The same pipeline with at most this many epochs, and as many turns of each finite repeat."""

    def rewrite(key: int, op: m.Op) -> m.Op:
        return (
            op.model_copy(update={"count": passes}) if isinstance(op, m.Repeat) and op.count > passes else op
        )

    return with_epochs(build_plan(plan.recipe, plan.facts, rewrite), min(plan.loop.epochs, passes))
