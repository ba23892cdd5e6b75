"""Sample ids cannot show this fault. It follows from what the ops mean, or from the values that were read."""

import math
from dataclasses import dataclass

from pipeline_viz import model as m
from pipeline_viz.findings import Witness
from pipeline_viz.plan.graph import Node
from pipeline_viz.rules.evidence import ORDER, Stream, Unknown, follows, mention, reshuffles
from pipeline_viz.rules.freezing import not_behind_a_cache, replaying_caches
from pipeline_viz.rules.rule import TRAINING, Answer, Gauge, Need, Rule

_FEW_NEW_VALUES = 0.02  # of the draws that bring a sample back
_ENOUGH_RETURNS = 20


@dataclass(frozen=True)
class _Freeze:
    blamed: Node
    why: str
    variants: int  # of each sample
    is_loose: bool = False  # threads race for the numbers, so that a few differ


def _augmentations(stream: Stream) -> list[Node]:
    return [node for node in stream.nodes(m.Map) if node.matches(m.Trait.RANDOMISES)]


def _passes(stream: Stream) -> int:
    """The most often that a sample comes. Overlapping workers each have a pipeline of their own."""
    return max(1, min(stream.passes + 1, len(stream.first.times) - 1) if stream.passes < 2 else stream.passes)


def _iterators(stream: Stream) -> int:
    """How many the loop reads the stream through."""
    if stream.own_epochs == 1 and stream.node.extent.repeated:
        return 1  # the repeat makes this job's epochs, and a longer job would repeat more
    if stream.info.restarts:
        return stream.epochs.count
    reopens = stream.reader.loop.iterator == "keras" and not stream.node.extent.endless
    return math.ceil(stream.epochs.steps / max(1, stream.node.extent.likely)) if reopens else 1


def _has_a_fixed_seed(stream: Stream, op: m.Map) -> bool:
    follows_the_epoch = op.seed is not None and op.seed.epoch and stream.reader.loop.iterator == "rebuild"
    is_seeded = op.seed is not None or stream.plan.pipeline.global_seed is not None
    return op.numbers == "op" and is_seeded and not follows_the_epoch


def _gets_one_order(stream: Stream, node: Node) -> bool:
    """Every iterator gives the map the samples in the same order, so each meets the same numbers."""
    changing = [each for each in stream.shuffles(node) if reshuffles(each)]
    changing += node.upstream(m.Mix) + stream.opaque(ORDER, before=node)
    caches = [cache for cache in replaying_caches(stream) if follows(node, cache)]
    return all(any(follows(cache, each) for cache in caches) for each in changing)


def _restarts_its_numbers(stream: Stream, node: Node) -> bool:
    return isinstance(node.op, m.Map) and _has_a_fixed_seed(stream, node.op) and _iterators(stream) > 1


def _freeze(stream: Stream, node: Node) -> _Freeze | None:
    assert isinstance(node.op, m.Map)
    name = mention(node)
    if node.op.numbers == "python" and stream.reader.loop.iterator != "rebuild":
        why = f"The random numbers in {name} are NumPy's or Python's, drawn once while the function is traced"
        return _Freeze(node, why, 1)
    if caches := [cache for cache in replaying_caches(stream) if follows(cache, node)]:
        return _Freeze(caches[0], f"The cache keeps the random output of {name}", 1)
    if _restarts_its_numbers(stream, node) and _gets_one_order(stream, node):
        why = f"With a seed, the random numbers in {name} start again with each iterator"
        in_one_iterator = max(1, round(stream.epochs.draws / _iterators(stream) / stream.first.seen))
        return _Freeze(node, why, in_one_iterator, bool(node.op.num_parallel_calls))
    return None


def _freezes(stream: Stream) -> list[_Freeze]:
    if stream.epochs.draws <= stream.first.seen:
        return []
    found = [_freeze(stream, node) for node in _augmentations(stream)]
    return [each for each in found if each and each.variants < _passes(stream)]


def variants(stream: Stream) -> float:
    """The different values that the model gets for each sample. Unless they were read, of the worst map."""
    if stream.first.variants is not None and len(_augmentations(stream)) < 2:
        return stream.first.variants / max(1, stream.first.seen)
    return min((each.variants for each in _freezes(stream)), default=_passes(stream))


_VARIANTS = Gauge("variants of each sample", variants)


def _never_changes(stream: Stream) -> bool | None:
    """By the values that were read. None if they cannot tell."""
    seen, returns = stream.first.seen, stream.epochs.draws - stream.first.seen
    if stream.first.variants is None or returns < _ENOUGH_RETURNS:
        return None
    return stream.first.variants - seen <= _FEW_NEW_VALUES * returns


def _doubt(stream: Stream) -> Unknown | None:
    if not stream.modelled:
        return None
    opaque = stream.opaque(m.Trait.RANDOMISES)
    fresh = not_behind_a_cache(stream, opaque)
    seeded = stream.plan.pipeline.global_seed is not None and _iterators(stream) > 1
    nodes = [node for node in opaque if node not in fresh or (seeded and _gets_one_order(stream, node))]
    for node in _augmentations(stream):
        if _restarts_its_numbers(stream, node) and not any(map(reshuffles, stream.shuffles(node))):
            nodes += stream.opaque(ORDER, before=node)
    return Unknown.because_of(nodes)


def _detect(stream: Stream) -> Answer:
    freezes, augmentations, never_changes = _freezes(stream), _augmentations(stream), _never_changes(stream)
    if never_changes is False and len(augmentations) == 1:  # believe the values
        freezes = [each for each in freezes if each.is_loose or each.variants > 1]
    elif never_changes and augmentations and not freezes:
        why = f"The values that come out of {mention(augmentations[0])} never change"
        freezes = [_Freeze(augmentations[0], why, 1)]
    if not freezes:
        return _doubt(stream)
    freeze, passes = freezes[0], _passes(stream)
    count = "one variant" if freeze.variants == 1 else f"{freeze.variants:,} variants"
    about = "little more than " if freeze.is_loose else ""
    message = f"{freeze.why}, so it gives each sample {about}{count} in {passes:,} passes."
    witness = Witness(numbers={"variants": freeze.variants, "passes": passes})
    return RULE.found(stream, message, freeze.blamed.provenance, _VARIANTS, witness)


RULE = Rule(
    "frozen-augmentation",
    "warning",
    "A random map gives each sample the same variant on every pass.",
    "Augmentation helps because each epoch sees another crop or flip. A cache after it stores the first "
    "one and replays it, so the model trains on a fixed, slightly damaged copy of the data. It also "
    "happens with no cache. With a seed, a tf.random op starts again with each iterator, so samples that "
    "reach it in the same order meet the same numbers. NumPy's and Python's random numbers are drawn only "
    "once, while the function is traced. Augment after the cache and the shuffle, with TensorFlow's own ops.",
    fixed="""\
source: {size: 300}
ops: [map, cache, shuffle: 300, map: {random: true}, batch: 30]
loop: {epochs: 4}
""",
    detect=_detect,
    roles=TRAINING,
    needs=(Need.OPS,),
    looks_further=True,
)
