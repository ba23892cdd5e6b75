"""Whether a map that runs Python is random. Behind a cache the draws cannot show it, so it is run twice."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.recipe.document import Recipe
from pipeline_viz.watch import origins
from pipeline_viz.watch.jobs import Job
from pipeline_viz.watch.measuring import values
from pipeline_viz.watch.origins import is_dataset

_TRIED = 32  # elements


def cached_random_maps(job: Job) -> Iterator[m.Span]:
    from pipeline_viz.watch.measuring.tfdata import objects

    datasets = [read.data for read in job.reads.values() if is_dataset(read.data)]
    caches = [
        each
        for data in datasets
        for each in objects.upstream(data)
        if objects.kind_of(each) in objects.CACHES
    ]
    for each in {id(each): each for cache in caches for each in objects.upstream(cache)}.values():
        built = origins.built(each)
        runs_python = objects.kind_of(each) in objects.MAPS and "PyFunc" in str(
            objects.op_types(each._map_func)
        )
        if built and runs_python and _is_random(each):
            yield built.places[0].span


def _is_random(mapped: Any) -> bool:
    import tensorflow as tf

    from pipeline_viz.watch.measuring.tfdata import copying

    def results(elements: Any) -> list[int]:
        rows = (
            [column[None] for column in values.columns_of(each)]
            for each in copying.reapplied(mapped, [elements])
        )
        return [int(values.content_hashes(row)[0]) for row in rows]

    try:
        elements = copying.Copier(as_stored=True).copy(mapped._input_dataset).take(_TRIED).cache()
        return not np.array_equal(results(elements), results(elements))
    except (copying.CannotCopy, tf.errors.OpError):
        return False


def with_random_maps(recipe: Recipe, spans: Collection[m.Span]) -> Recipe:
    def rewritten(chain: tuple[m.Op, ...]) -> tuple[m.Op, ...]:
        return tuple(map(known, chain))

    def known(op: m.Op) -> m.Op:
        if isinstance(op, m.Opaque) and op.traits == m.Trait.RANDOMISES and op.provenance.span in spans:
            return m.Map(random=True, numbers="generator").changed(provenance=op.provenance)
        return op.with_chains({name: rewritten(chain) for name, chain in op.chains().items()})

    pipeline = recipe.pipeline
    streams = {name: rewritten(chain) for name, chain in pipeline.streams.items()}
    return recipe.with_pipeline(pipeline.changed(ops=rewritten(pipeline.ops), streams=streams))
