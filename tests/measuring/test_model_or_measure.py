"""Which jobs are modelled, and the spot check that holds a model to the real draws."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from pipeline_viz import model as m
from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.live.reading import read_datasets
from pipeline_viz.model import edits
from pipeline_viz.plan.build import build_plan
from pipeline_viz.watch.jobs import Arrays
from pipeline_viz.watch.measuring import read_job
from tests.measuring.jobs import SIZE, X, Y, epochs_of, job_of, really_fitted, shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def graph_of(reads):
    graph = read_datasets({name: read.data for name, read in reads.items()})
    readers = {name: read.reader for name, read in reads.items()}
    return replace(graph, recipe=graph.recipe.with_pipeline(graph.recipe.pipeline.changed(readers=readers)))


def replayed(job):
    recipe, trace = read_job(job, graph_of, 30)
    assert trace is None
    return Simulation(build_plan(recipe, recipe.origin.facts), "replay")


def rows(size=SIZE):
    return tf.data.Dataset.from_tensor_slices((X[:size], Y[:size]))


def test_arrays_are_reshuffled_if_and_only_if_a_real_fit_reshuffles_them():
    real = really_fitted(X, epochs=2, y=Y)["train"]
    modelled = epochs_of(replayed(job_of(Arrays(X, Y), epochs=2, shuffle=True)))
    assert (modelled[0] == modelled[1]) == (real[0] == real[1])
    assert modelled[0] != sorted(modelled[0]) == list(range(SIZE))


def test_the_sides_of_a_validation_split_share_nothing_however_equal_their_rows():
    head, tail = Arrays(X, Y, split=True), Arrays(X[:30].copy(), Y[:30], split=True)
    trace = replayed(job_of(head, tail))
    assert epochs_of(trace, "val")[0] == list(range(SIZE, SIZE + 30))
    assert trace.header.facts.shuffled is False


def test_overlapping_slices_are_one_source():
    trace = replayed(job_of(Arrays(X[:100], Y[:100]), Arrays(X[80:], Y[80:])))
    assert (shared(trace), trace.header.facts.labels.tolist()) == (20, Y.tolist())


def test_rows_that_are_equal_by_chance_are_no_leak():
    bits = np.random.default_rng(0).integers(0, 2, (300, 7))
    assert shared(replayed(job_of(Arrays(bits[:200]), Arrays(bits[200:])))) == 0


def test_scattered_shared_rows_are_drawn_in_keras_own_order():
    picked = np.random.default_rng(0).permutation(SIZE)[:40]
    _, trace = read_job(job_of(Arrays(X, Y), Arrays(X[picked], Y[picked]), shuffle=True), graph_of, 30)
    real = really_fitted(X, y=Y)["train"]
    if real == really_fitted(X, y=Y)["train"]:
        assert epochs_of(trace) == real
    else:  # an older Keras shuffles differently in every run
        assert all(epoch != sorted(epoch) == list(range(SIZE)) for epoch in epochs_of(trace) + real)
    assert epochs_of(trace, "val")[0] == picked.tolist()


def test_a_dataset_beside_arrays_is_modelled_and_no_map_is_run():
    def fails(x, y):
        with tf.control_dependencies([tf.debugging.assert_negative(y)]):
            return tf.identity(x), y

    train = rows(100).map(fails).shuffle(100, seed=1).batch(10)
    assert shared(replayed(job_of(train, Arrays(X[90:], Y[90:])))) == 10


@pytest.mark.parametrize("mistake", [{"buffer_size": 20}, {"batch_size": 11}])
def test_the_draws_are_believed_where_the_model_is_wrong(mistake):
    def wrong(reads):
        graph = graph_of(reads)
        pipeline = graph.recipe.pipeline
        op = next(op for op in pipeline.all_ops() if set(mistake) <= set(op.arguments()))
        return replace(
            graph, recipe=graph.recipe.with_pipeline(edits.apply(pipeline, [edits.Set(op.id, mistake)]))
        )

    dataset = rows().shuffle(50, seed=1).batch(10)
    _, trace = read_job(job_of(dataset, epochs=1), wrong, 30)
    assert "differ from the model's" in trace.notes[0]
    assert epochs_of(trace) == [[int(row[0]) for x, _ in dataset for row in x.numpy()]]


def test_chance_is_not_held_against_the_model():
    replayed(job_of(rows().shuffle(SIZE).skip(7).batch(10).shuffle(5)))


def test_the_graph_stands_where_not_one_epoch_could_be_read():
    dataset = rows().map(lambda x, y: (tf.numpy_function(lambda x: 1 / 0, [x], tf.float32), y)).batch(10)
    recipe, trace = read_job(job_of(dataset), graph_of, 30)
    assert trace is None and any(isinstance(op, m.Opaque) for op in recipe.pipeline.all_ops())
    assert "ZeroDivisionError" in recipe.origin.notes[-1]


def test_a_loaders_arguments_are_ops_that_a_patch_can_change():
    from keras.src.legacy.preprocessing.image import ImageDataGenerator

    for shuffle, names in (True, ["opaque", "shuffle", "batch"]), (False, ["opaque", "batch"]):
        images = ImageDataGenerator().flow(X.reshape(SIZE, 2, 2, 1), Y, shuffle=shuffle)
        recipe, _ = read_job(job_of(images, built=m.Span("train.py", 4)), graph_of, 30)
        ops = recipe.pipeline.line("train")
        assert [op.name for op in ops] == names
        assert (ops[1].provenance.maker, ops[1].provenance.span.line) == ("flow", 4)
