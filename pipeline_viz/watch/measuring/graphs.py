"""Ops for the streams that are no tf.data datasets."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline_viz import model as m
from pipeline_viz.recipe.document import Origin, Recipe
from pipeline_viz.sources.facts import Facts
from pipeline_viz.watch.jobs import Arrays, Job, Read
from pipeline_viz.watch.measuring.feeds.arrays import batch_size_of, keras_reshuffles, size_of
from pipeline_viz.watch.measuring.feeds.keras import is_image_iterator
from pipeline_viz.watch.origins import is_a

Ids = Iterator[int]

_IMAGE_CALLS = {"DirectoryIterator": "flow_from_directory", "DataFrameIterator": "flow_from_dataframe"}


def unused_ids(recipe: Recipe | None) -> Ids:
    return itertools.count(1 + max((op.id for op in recipe.pipeline.all_ops()), default=0) if recipe else 1)


def ops_of_keras(arrays: Arrays, read: Read, ids: Ids) -> tuple[m.Op, ...]:
    """What `fit`, `evaluate` and `predict` do with arrays."""
    size, call = size_of(arrays), read.reader.call or "fit"
    batch_size = batch_size_of(arrays, read, size)

    def made(op: m.Op, term: str) -> m.Op:
        return op.noting(id=next(ids), span=read.reader.span, maker=call, term=term)

    batch = made(m.Batch(batch_size=batch_size), f"{call}(batch_size={batch_size})")
    if not read.shuffle:
        return (batch,)
    reshuffles = keras_reshuffles(across_calls=read.reader.loop.iterator == "rebuild")
    whole = m.Shuffle(buffer_size=size, reshuffle_each_iteration=reshuffles)
    shuffle = made(whole, f"{call}(shuffle=True)").noting(built_once=not reshuffles)
    return (batch, shuffle) if str(read.shuffle) == "batch" else (shuffle, batch)


def stand_in(read: Read, ids: Ids) -> tuple[m.Op, ...]:
    """An opaque op, which gives findings their line, and the ops that a loader's arguments stand for."""
    data = read.data
    if isinstance(data, Arrays):
        rows = m.Opaque(what="the arrays", may=("generate",)).noting(id=next(ids), span=read.reader.span)
        return rows, *ops_of_keras(data, read, ids)
    what = f"the {type(data).__name__}" if type(data).__name__.isidentifier() else "the data"
    opaque = m.Opaque(what=what).noting(id=next(ids), span=read.built or read.reader.span)
    maker, ops = _ops_of_loader(data) if read.built else (None, [])
    terms = {"shuffle": f"{maker}(shuffle=True)", "batch": f"{maker}(batch_size=…)"}
    return opaque, *(op.noting(id=next(ids), span=read.built, maker=maker, term=terms[op.name]) for op in ops)


def _ops_of_loader(data: Any) -> tuple[str | None, list[m.Op]]:
    """The call that made it, and what its `shuffle` and `batch_size` do. A patch can change those."""
    if is_image_iterator(data):
        maker = _IMAGE_CALLS.get(type(data).__name__, "flow")
        size, shuffles, drops = data.n, data.shuffle, False
    elif is_a(data, "torch", "DataLoader") and is_a(data.batch_sampler, "torch", "BatchSampler"):
        sampler, maker, drops = data.sampler, "DataLoader", data.drop_last
        is_plain = type(sampler).__name__ == "RandomSampler" and not sampler.replacement
        size = len(data.dataset) if is_plain else 0
        shuffles = is_plain and sampler.num_samples == size
    else:
        return None, []
    ops: list[m.Op] = [m.Shuffle(buffer_size=size)] if shuffles and size else []
    if data.batch_size:
        ops.append(m.Batch(batch_size=int(data.batch_size), drop_remainder=bool(drops)))
    return maker, ops


def recipe_of(job: Job, streams: Mapping[str, tuple[m.Op, ...]], facts: Facts, like: Recipe | None) -> Recipe:
    """The job's recipe with these whole streams. `like` is what was read off its datasets."""
    readers = {name: read.reader for name, read in job.reads.items()}
    loop = min(readers.values(), key=lambda reader: reader.role is not m.Role.TRAINS)
    in_order = {name: streams[name] for name in job.reads}
    if like is not None:
        pipeline = like.pipeline.changed(ops=(), streams=in_order, readers=readers, loop=loop.loop)
        return replace(like.with_pipeline(pipeline), origin=replace(like.origin, facts=facts))
    spans = {(): loop.span} if loop.span else {}
    source = m.Source(size=facts.size)
    pipeline = m.Pipeline(source=source, streams=in_order, loop=loop.loop, readers=readers, spans=spans)
    path = Path(loop.span.path) if loop.span else None
    origin = Origin(path.stem if path else "script", path, is_python=True, facts=facts)
    return Recipe(pipeline, origin)


def with_facts(recipe: Recipe, facts: Facts) -> Recipe:
    pipeline = recipe.pipeline.changed(source=m.Source(size=facts.size))
    return replace(recipe.with_pipeline(pipeline), origin=replace(recipe.origin, facts=facts))
