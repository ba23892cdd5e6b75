from collections.abc import Iterator

from pipeline_viz.recipe import model as m
from pipeline_viz.recipe.edit import after
from pipeline_viz.recipe.values import Seed
from pipeline_viz.rules import edits
from pipeline_viz.rules.edits import Edit
from pipeline_viz.rules.evidence import Stream
from pipeline_viz.rules.rule import Gauge, Rule, Verdict


def _shared(stream: Stream) -> int:
    return max(trial.epochs.most_shared.shared for trial in stream.trials)


def _unread(stream: Stream) -> int:
    return max(0, stream.holdings.unsharded - stream.holdings.with_remainders) if stream.holdings else 0


_MISDEALT = Gauge("samples read twice or not at all", lambda s: _shared(s) + _unread(s))


def _detect(stream: Stream) -> Verdict | None:
    shared, unread = _shared(stream), _unread(stream)
    # Samplers pad the shards to one length with a few repeated samples, and do no harm by it.
    padding = not stream.has_ops and shared < min(stream.header.workers, stream.n / 10)
    if stream.header.workers == 1 or padding or not (shared or unread):
        return None
    total = stream.holdings.unsharded if stream.holdings else stream.n
    parts = [f"{shared:,} are read by more than one worker"] * bool(shared) + [f"{unread:,} by none"] * bool(
        unread
    )
    found = " and ".join(parts) if shared else f"{unread:,} are read by no worker"
    message = f"Of {max(total, stream.n):,} samples, {found} in one epoch."
    shards = stream.nodes(m.Shard)
    upstream = [each for node in shards for each in stream.shuffles(node)]
    if upstream and shared:
        message += " Each worker shuffles in its own way before it takes its shard."
    site = stream.blame(upstream if shared else [], shards) if shards else stream.site("workers")
    return Verdict(message, site, _MISDEALT)


def _edits(stream: Stream) -> Iterator[Edit]:
    shards = stream.nodes(m.Shard)
    for node in shards:
        shard = stream.written(node)
        shuffles = [stream.written(each) for each in stream.shuffles(node)]
        if len(shuffles) == 1 and isinstance(shuffles[0], m.Shuffle):
            yield edits.move_before(shard, shuffles[0])
        if shuffles:
            yield edits.together([edits.set_arguments(op, seed=_common_seed(stream, op)) for op in shuffles])
            yield from edits.freeze(stream.shuffles(node), stream)
        if isinstance(shard, m.Shard) and (shard.index is not None or shard.num_shards):
            yield edits.together([edits.insert(m.Shard(), after(shard)), edits.remove(shard)])
    if not any(map(stream.splits_workers, shards)):
        selecting = (m.Take, m.Skip)
        for past in ((m.ListFiles, *selecting), (m.Interleave, m.Filter, *selecting), (m.Interleave,)):
            yield edits.insert(m.Shard(), edits.slot_before(stream, (m.BaseOp,), past))


def _common_seed(stream: Stream, op: m.Op) -> Seed:
    own = op.seed if isinstance(op, m.Shuffle | m.ListFiles) else None
    return Seed(own.base if own else 1, epoch=stream.plan.loop.iterator == "rebuild")


RULE = Rule(
    "worker-overlap",
    "warning",
    "In one epoch, workers read the same samples or leave some unread.",
    "Workers should split the data between them. Without a shard they all do the same work. With a shard "
    "after an unseeded shuffle, each takes its share of a different order, so the shares overlap and "
    "about a third of the data is left out of each epoch.",
    broken="""\
source: {size: 400}
workers: 4
ops: [shuffle: 400, shard, batch: 10]
""",
    fixed="""\
source: {size: 400}
workers: 4
ops: [shard, shuffle: 400, batch: 10]
""",
    detect=_detect,
    edits=_edits,
    needs=("workers",),
    explains=("moving-subset", "missing-class", "never-seen", "miscounted-eval", "blurred-epochs"),
)
