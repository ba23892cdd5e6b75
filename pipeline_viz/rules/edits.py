"""The edits that rules propose. Each is only a guess until it has been run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pipeline_viz.plan.graph import Node
from pipeline_viz.recipe import edit
from pipeline_viz.recipe import model as m
from pipeline_viz.recipe.edit import Slot, after, before
from pipeline_viz.recipe.values import Seed, Share
from pipeline_viz.recipe.write import describe, flow
from pipeline_viz.rules.evidence import Stream
from pipeline_viz.traces import TRAIN

EVERYTHING = Share(Decimal(100))
_AFFORDABLE_BUFFER = 10_000


@dataclass(frozen=True)
class Edit:
    summary: str
    apply: Callable[[m.Recipe], m.Recipe]


def together(edits: Sequence[Edit]) -> Edit:
    """In this order, so put first those that shift no op's place."""

    def apply(recipe: m.Recipe) -> m.Recipe:
        for each in edits:
            recipe = each.apply(recipe)
        return recipe

    return Edit(", and ".join(dict.fromkeys(each.summary for each in edits)), apply)


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}: {flow(value)}" for name, value in values.items())


def set_arguments(op: m.Op, **arguments: Any) -> Edit:
    return Edit(f"set {_settings(arguments)} on {op.name}", lambda r: edit.set_arguments(r, op, arguments))


def set_loop(**values: Any) -> Edit:
    return Edit(f"set {_settings(values)} in the loop", lambda r: edit.set_values(r, "loop", values))


def insert(op: m.Op, slot: Slot) -> Edit:
    where = f" to {slot.chain[-1]}" if slot.chain[-1] != "ops" else ""
    return Edit(f"add {describe(op)}{where}", lambda r: edit.insert(r, slot, op))


def remove(op: m.Op) -> Edit:
    return Edit(f"remove {op.name}", lambda r: edit.remove(r, op))


def move_before(op: m.Op, other: m.Op) -> Edit:
    return Edit(f"move {op.name} before {other.name}", lambda r: edit.move(r, op, before(other)))


def move_after(op: m.Op, other: m.Op) -> Edit:
    return Edit(f"move {op.name} after {other.name}", lambda r: edit.move(r, op, after(other)))


def move_to_training(op: m.Op, stream: Stream) -> Iterator[Edit]:
    """Out of the ops that all streams share, to just past the training stream's own selection."""
    own = stream.plan.recipe.spec.streams.get(TRAIN)
    if own is not None and before(op).chain == ("ops",):
        selections = [each for each in own if isinstance(each, m.Take | m.Skip | m.Shard)]
        slot = after(selections[-1]) if selections else Slot(("streams", TRAIN), 0)
        yield Edit(f"move {op.name} into train", lambda r: edit.move(r, op, slot))


def freeze(shuffles: Iterable[Node], stream: Stream) -> Iterator[Edit]:
    """Give these shuffles one order: for every pass, worker and rebuild, and the same for each other."""
    ops = [stream.written(node) for node in shuffles]
    seeds = [op.seed.base for op in ops if isinstance(op, m.Shuffle) and op.seed]
    seed, changes = Seed(seeds[0] if seeds else 1), []
    for op in ops:
        if not isinstance(op, m.Shuffle):
            changes.append(set_arguments(op, shuffle=False))
            continue
        wanted = {"seed": seed, "reshuffle_each_iteration": False}
        if differing := {name: value for name, value in wanted.items() if getattr(op, name) != value}:
            changes.append(set_arguments(op, **differing))
    if changes:
        yield together(changes)


def main_line(stream: Stream) -> tuple[m.Op, ...]:
    """The stream's ops from the source on, without the nested ones."""
    spec = stream.plan.recipe.spec
    return (*spec.ops, *spec.streams[stream.name])


def end_of(stream: Stream) -> Slot:
    recipe = stream.plan.recipe
    if ("streams", stream.name) in recipe.sites:
        return Slot(("streams", stream.name), len(recipe.spec.streams[stream.name]))
    return Slot(("ops",), len(recipe.spec.ops))


def slot_before(stream: Stream, kinds: tuple[type[m.BaseOp], ...], past: tuple[type[m.BaseOp], ...]) -> Slot:
    """Before the first op of `kinds` that comes after every op of `past`, or else at the end."""
    line = main_line(stream)
    start = max((index + 1 for index, op in enumerate(line) if isinstance(op, past)), default=0)
    return next((before(op) for op in line[start:] if isinstance(op, kinds)), end_of(stream))


def added_shuffles(stream: Stream) -> Iterator[Edit]:
    """A shuffle of the samples, after whatever selects or caches them and before they are batched."""
    selecting = (m.Interleave, m.Shard, m.Take, m.Skip, m.Unbatch, m.Join)
    pasts = ((*selecting, m.Cache), selecting, (m.Interleave, m.Shard), (m.Interleave,))
    slots = [slot_before(stream, (m.Repeat, m.Batch, m.Prefetch, m.Cache), past) for past in pasts]
    batches = [before(op) for op in main_line(stream) if isinstance(op, m.Batch)]
    unbatched = [
        s for s in slots if not any((b.chain[0], b.position) < (s.chain[0], s.position) for b in batches)
    ]
    for slot in dict.fromkeys(unbatched or slots):
        for size in buffer_sizes(stream, 0):
            yield insert(m.Shuffle(buffer_size=size), slot)


def buffer_sizes(stream: Stream, current: int) -> Iterator[int | Share]:
    """Larger buffers, the cheapest first. Short of a whole pass, one can only do where the input is mixed."""
    whole = -(-stream.n // stream.header.workers)
    if whole > _AFFORDABLE_BUFFER and (stream.choosers() or stream.nodes(m.Interleave)):
        size = max(_AFFORDABLE_BUFFER, 4 * current)
        while size < whole // 2:
            yield size
            size *= 4
    if whole < stream.header.facts.size and whole > current:
        yield whole
    yield EVERYTHING
