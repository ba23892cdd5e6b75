"""Compares a model with the first real draws, where those cost next to nothing.

The real draws come from a copy of each dataset that holds only sample numbers, so no map is run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import tensorflow as tf

from pipeline_viz import model as m
from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.plan.build import build_plan
from pipeline_viz.recipe.document import Recipe
from pipeline_viz.support.arrays import Ints
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import Chunk
from pipeline_viz.watch.jobs import Read
from pipeline_viz.watch.measuring.budget import Deadline
from pipeline_viz.watch.measuring.tfdata import copying, objects
from pipeline_viz.watch.origins import is_dataset

_MOST_SAMPLES = 20_000  # filling a larger buffer takes long enough to be noticed
_STEPS = 50


def disagreement(
    recipe: Recipe, sources: Sequence[tuple[Any, Ints]], reads: Mapping[str, Read], budget: Deadline
) -> str | None:
    """The first stream whose real draws the model cannot have given."""
    facts, pipeline = recipe.origin.facts, recipe.pipeline
    if facts is None or facts.size > _MOST_SAMPLES or pipeline.workers > 1 or pipeline.auto_shard:
        return None

    def compare() -> str | None:
        for name, read in reads.items():
            try:
                real = _real_steps(read.data, sources) if _is_comparable(recipe, name, read) else None
                if real is not None and not _could_be(
                    real, [_modelled_steps(recipe, name, k) for k in (0, 1)]
                ):
                    return name
            except (copying.CannotCopy, InputError, tf.errors.OpError, ValueError):
                continue
        return None

    return budget.result(compare)


def _is_comparable(recipe: Recipe, stream: str, read: Read) -> bool:
    added_by_keras = any(op.provenance.maker == read.reader.call for op in recipe.pipeline.line(stream))
    return is_dataset(read.data) and not added_by_keras


def _real_steps(dataset: Any, sources: Sequence[tuple[Any, Ints]]) -> list[Ints]:
    copies = {id(objects.unwrapped(each)): tf.data.Dataset.from_tensor_slices(ids) for each, ids in sources}

    def numbers(dataset: Any) -> Any:
        if id(dataset) not in copies:
            kind, inputs = objects.kind_of(dataset), objects.data_inputs(dataset)
            if kind in objects.MAPS or (kind == "Zip" and len(inputs) == 1):
                copies[id(dataset)] = numbers(inputs[0])
            elif kind in copying.BLIND and kind != "Unbatch":
                copies[id(dataset)] = copying.reapplied(dataset, list(map(numbers, inputs)))
            else:
                raise copying.CannotCopy(kind)
        return copies[id(dataset)]

    if any(objects.kind_of(each) in objects.EXPANDS for each in objects.upstream(dataset)):
        raise copying.CannotCopy("the order of the files is not among the numbers")
    copy = numbers(objects.unwrapped(dataset)).with_options(dataset.options())
    return [step.numpy().ravel() for step in islice(copy, _STEPS)]


def _modelled_steps(recipe: Recipe, stream: str, seed: int) -> list[Ints]:
    """As a new copy gives them: nobody has peeked at it."""
    ops = tuple(op.noting(passes_used=0) for op in recipe.pipeline.line(stream))
    loop = m.Loop(steps_per_epoch=_STEPS)
    pipeline = recipe.pipeline
    # Every stream is built, since a shuffle with no seed of its own takes the next one from the global seed.
    streams = {name: ops if name == stream else pipeline.line(name) for name in pipeline.streams}
    readers = {name: m.Reader(m.Role.TRAINS, loop, phase=int(name != stream)) for name in streams}
    variant = pipeline.changed(ops=(), streams=streams, loop=loop, readers=readers)
    assert recipe.origin.facts is not None
    plan = build_plan(replace(recipe, pipeline=variant), recipe.origin.facts)
    steps: list[Ints] = []
    for event in Simulation(plan, "replay", seed=seed).events(0):
        if not isinstance(event, Chunk):
            break
        steps += np.split(event.samples, np.cumsum(event.sizes)[:-1])
    return steps


def _could_be(real: list[Ints], modelled: list[list[Ints]]) -> bool:
    """What two runs of the model agree on is not left to chance, so the real draws must have it too."""

    def aspects(steps: list[Ints]) -> list[list[int]]:
        samples = [sample for step in steps for sample in step.tolist()]
        return [sorted(map(len, steps)), sorted(samples), samples]

    one, other = map(aspects, modelled)
    return all(a != b or a == c for a, b, c in zip(one, other, aspects(real), strict=True))
