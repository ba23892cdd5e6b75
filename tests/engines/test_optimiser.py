"""Pipelines on which TensorFlow's optimiser fails, and their near misses."""

import pytest
import tensorflow as tf

import pipeline_viz as pv
from tests.helpers import recipe

both_engines = pytest.mark.parametrize("engine", ["tensorflow", "replay"])


def inside_interleave(ops):
    return recipe(f"list_files, interleave: {{cycle_length: 2, ops: [{ops}]}}", "size: 12, files: 2")


@both_engines
@pytest.mark.parametrize("first", ["batch: 3", "skip: 0, batch: 3"])
def test_a_shared_map_that_breaks_the_optimiser_is_refused(engine, first):
    ops = f"map, concatenate: {{a: [{first}], b: [take: 4, batch: 2]}}"
    with pytest.raises(pv.InputError, match=r"recipe:2:.*give each branch its own map"):
        pv.trace(inside_interleave(ops), engine=engine)


def test_tensorflow_does_fail_on_that_map():
    def read(_):
        shared = tf.data.Dataset.range(6).map(lambda x: x + 1)
        return shared.batch(3).concatenate(shared.take(4).batch(2))

    with pytest.raises(tf.errors.InvalidArgumentError, match="retained fanouts"):
        iter(tf.data.Dataset.range(2).interleave(read, 2))


@both_engines
@pytest.mark.parametrize(
    ("ops", "draws"),
    [
        ("concatenate: {a: [map, batch: 3], b: [map, take: 4, batch: 2]}", 20),
        ("map, concatenate: {a: [batch: 3], b: [batch: 2]}", 24),
    ],
)
def test_other_maps_may_be_batched_in_branches(engine, ops, draws):
    assert len(pv.trace(inside_interleave(ops), engine=engine).sample) == draws
