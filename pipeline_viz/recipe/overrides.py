"""``--size``, ``--batch-size`` and ``--repeat``, applied as edits so that the text stays the truth."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from pipeline_viz.recipe import edit
from pipeline_viz.recipe import model as m
from pipeline_viz.support.errors import InputError


def with_size(recipe: m.Recipe, size: int) -> m.Recipe:
    source = recipe.spec.source
    if source.size is None or recipe.origin.facts is not None:
        raise recipe.error("--size cannot change the size of real data", recipe.site("source"))
    values: dict[str, object] = {"size": size}
    for name, counts in (("classes", source.classes), ("files", source.files)):
        if isinstance(counts, tuple) and sum(counts) == source.size:  # keep their proportions
            starts = [start * size // source.size for start in accumulate(counts, initial=0)]
            values[name] = [stop - start for start, stop in pairwise(starts)]
    return edit.set_values(recipe, "source", values)


def with_batch_size(recipe: m.Recipe, batch_size: int) -> m.Recipe:
    spec = recipe.spec
    ops = {op.site: op for chain in spec.streams.values() for op in _sample_batches((*spec.ops, *chain), 0)}
    return _set_all(recipe, list(ops.values()), "batch_size", batch_size, "--batch-size needs a batch op")


def with_repeat(recipe: m.Recipe, count: int) -> m.Recipe:
    ops: list[m.Op] = [op for op in recipe.spec.all_ops() if isinstance(op, m.Repeat)]
    return _set_all(recipe, ops, "count", count, "--repeat needs a repeat op")


def _sample_batches(chain: tuple[m.Op, ...], depth: int) -> Iterator[m.Op]:
    """The ops that batch samples, not batches."""
    for op in chain:
        for nested in op.chains().values():
            yield from _sample_batches(nested, depth)
        if isinstance(op, m.Batch) and depth == 0:
            yield op
        depth += _nesting(op)


def _nesting(op: m.Op) -> int:
    first = next(iter(op.chains().values()), ())
    return isinstance(op, m.Batch) - isinstance(op, m.Unbatch) + sum(map(_nesting, first))


def _set_all(recipe: m.Recipe, ops: list[m.Op], argument: str, value: int, otherwise: str) -> m.Recipe:
    if not ops:
        raise InputError(f"{otherwise}, and this recipe has none", recipe.origin.label)
    for op in ops:
        recipe = edit.set_arguments(recipe, op, {argument: value})
    return recipe
