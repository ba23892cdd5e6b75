"""What a fix must leave as it is, and what it costs where it may not.

Each check returns the costs in words, or raises `ChangesMeaning`.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from pipeline_viz import model as m
from pipeline_viz.fixes import prices
from pipeline_viz.plan.graph import Node, Plan
from pipeline_viz.render.phrases import byte_size
from pipeline_viz.rules.evidence import Stream

_CHANCE = 0.1  # by which the length of a mix, or of a filtered slice, may differ from run to run
_LEAST_REACH = 0.8  # of the samples that training drew before
_NOTICEABLE_BYTES = 10**7
_NOTICEABLE_SAMPLES = 10_000
_SEES_VALUES = (m.Map, m.Filter, m.Opaque)


class ChangesMeaning(Exception):
    """The edit would do something that the user did not ask for."""


class TooLarge(ChangesMeaning):
    """It needs more memory than there is."""


@dataclass(frozen=True)
class MemoryLimit:
    limit: float  # bytes
    sample_bytes: int | None  # as the user gave it


def same_work(old: Plan, new: Plan) -> list[str]:
    """Every function still gets what it was written for, and what was cached still is."""
    costs = []
    for name, stream in old.streams.items():
        edited = new.streams[name]
        if _inputs_of_functions(stream) != _inputs_of_functions(edited):
            raise ChangesMeaning("a function would get other input")
        if len(stream.extent.batch) != len(edited.extent.batch):
            raise ChangesMeaning("the batches would have another shape")
        still_cached = {op.id for op in _cached_work(edited)}
        costs += [
            f"{op.mention} runs again in every epoch"
            for op in _cached_work(stream)
            if op.id not in still_cached
        ]
    return list(dict.fromkeys(costs))


def _inputs_of_functions(stream: Node) -> dict[int, tuple[int, frozenset[int]]]:
    """For each op that sees values: how deeply they are batched, and the ops that made them."""
    return {
        node.provenance.id: (
            len(node.input.extent.batch),
            frozenset(each.provenance.id for each in node.upstream(*_SEES_VALUES, m.Zip)),
        )
        for node in stream.upstream(*_SEES_VALUES)
    }


def _cached_work(stream: Node) -> list[m.Op]:
    nodes = [
        node for cache in stream.upstream(m.Cache) for node in cache.upstream(m.Map, m.Interleave, m.Opaque)
    ]
    return [node.op for node in nodes if node.op and not node.traits & m.Trait.RANDOMISES]


def affordable(old: Plan, new: Plan, memory: MemoryLimit) -> list[str]:
    """Buffers and caches that grow must fit."""
    costs, total, total_before = [], 0, 0
    for kind, words in ((m.Shuffle, "the shuffle buffer"), (m.Cache, "the cache")):
        before, after = (prices.held_by(plan, kind, memory.sample_bytes) for plan in (old, new))
        total_before += sum(held.size for held in before.values())
        total += sum(held.size for held in after.values())
        for id, held in after.items():
            was = before.get(id, prices.Held(0, None))
            if held.sample_bytes and held.size > max(was.size, _NOTICEABLE_BYTES):
                costs.append(f"{words} takes {byte_size(held.size)}")
            elif not held.sample_bytes and held.samples > max(was.samples, _NOTICEABLE_SAMPLES):
                costs.append(f"{words} holds {held.samples:,} samples (--sample-bytes prices them)")
    if (files := prices.open_files(new)) > prices.open_files(old):
        costs.append(
            f"{files:,} files are open at once, with {byte_size(files * prices.OPEN_FILE_BYTES)} to read into"
        )
        total += files * prices.OPEN_FILE_BYTES
    if total > max(memory.limit, total_before):
        raise TooLarge(f"{byte_size(total)} of memory, and there are {byte_size(memory.limit)}")
    return costs


def same_data(
    old: Mapping[str, Stream], new: Mapping[str, Stream], resizes: Collection[str], narrows: bool
) -> list[str]:
    """Each stream keeps its batches, its steps and the size of its share, but for those in `resizes`.

    With `narrows`, the finding is that training reaches samples that it should not.
    """
    if old.keys() != new.keys():
        raise ChangesMeaning("the streams would be others")
    costs: list[str] = []
    for name, before in old.items():
        after = new[name]
        if name in resizes:
            costs += _resized(before, after)
            continue
        slack = _CHANCE if before.nodes(m.Mix, m.Filter, m.Opaque) else 0
        for what, size in _sizes(before).items():
            if abs(_sizes(after)[what] - size) > slack * size:
                raise ChangesMeaning(f"{name} would have other {what}")
        if before.trains and not narrows and after.first.seen < _LEAST_REACH * before.first.seen:
            raise ChangesMeaning(f"{name} would reach fewer samples")
    return costs


def _sizes(stream: Stream) -> dict[str, float]:
    return {"batches": stream.info.batch_size, "steps": _steps(stream), "samples": stream.n}


def _steps(stream: Stream) -> float:
    """In an epoch, since a budget may end two measured runs after different numbers of those."""
    return stream.epochs.steps / max(1, stream.epochs.count)


def _resized(before: Stream, after: Stream) -> Iterator[str]:
    if not after.epochs.draws:
        raise ChangesMeaning(f"{after.name} would be empty")
    if before.trains and before.info.steps_per_epoch not in (None, after.info.steps_per_epoch):
        raise ChangesMeaning("the loop would not get the steps that it asked for")
    if after.n < before.n:
        yield f"{after.name} has {after.n:,} samples in place of {before.n:,}"
    if after.trains and abs(_steps(after) - _steps(before)) > _CHANCE * _steps(before):
        yield f"an epoch takes {_steps(after):,.0f} steps, where it took {_steps(before):,.0f} on average"
