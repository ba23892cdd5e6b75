"""Both engines against tf.data written by hand, and against orders on record."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

import pipeline_viz as pv
from tests.helpers import recipe

pytestmark = pytest.mark.parametrize("engine", ["tensorflow", "replay"])
Dataset = tf.data.Dataset


def batches(draws, stream="train", worker=0):
    own = (draws.stream == stream) & (draws.worker == worker)
    return [draws.sample[own & (draws.step == step)].tolist() for step in np.unique(draws.step[own])]


def by_hand(dataset):
    return [np.ravel(element).tolist() for element in dataset]


@pytest.fixture(autouse=True)
def _no_global_seed():
    tf.random.set_seed(None)
    yield
    tf.random.set_seed(None)


@pytest.mark.parametrize(
    ("global_seed", "buffer", "reshuffle", "expected"),
    [
        (1, 3, False, "2305647891" * 2),
        (1, 10, False, "9086137245" * 2),
        (1, 10, True, "26139508741605274398"),
        (1, 2, True, "02135647891023456798"),
        (2, 10, True, "30815472694690182735"),
    ],
)
def test_recorded_shuffles(engine, global_seed, buffer, reshuffle, expected):
    ops = f"shuffle: {{buffer_size: {buffer}, seed: 2, reshuffle_each_iteration: {reshuffle}}}"
    draws = pv.trace(
        recipe(ops, "size: 10", f"global_seed: {global_seed}\nloop: {{epochs: 2}}"), engine=engine
    )
    assert "".join(map(str, draws.sample)) == expected
    assert draws.engine == engine


SHUFFLE = "shuffle: {buffer_size: 7, seed: 4}"
BY_HAND = {
    f"map, {SHUFFLE}, repeat: 2, batch: 5, prefetch": lambda d: (
        d.map(lambda x: x * 1).shuffle(7, 4).repeat(2).batch(5)
    ),
    f"repeat: 2, {SHUFFLE}, batch: {{batch_size: 5, drop_remainder: true}}": lambda d: (
        d.repeat(2).shuffle(7, 4).batch(5, True)
    ),
    f"batch: 5, {SHUFFLE}, repeat: 2": lambda d: d.batch(5).shuffle(7, 4).repeat(2),
    f"{SHUFFLE}, batch: 1, batch: 4": lambda d: d.shuffle(7, 4).batch(1).batch(4),
    f"{SHUFFLE}, batch: 4, unbatch, skip: 2, take: 9, cache": lambda d: (
        d.shuffle(7, 4).batch(4).unbatch().skip(2).take(9).cache()
    ),
    f"{SHUFFLE}, prefetch: 1, repeat: 2": lambda d: d.shuffle(7, 4).prefetch(1).repeat(2),
    f"{SHUFFLE}, skip: 0, take: -1, shard, repeat: 2": lambda d: (
        d.shuffle(7, 4).skip(0).take(-1).shard(1, 0).repeat(2)
    ),
    "filter: {keep: 0.5}, shard: {num_shards: 3, index: 1}": lambda d: d.filter(lambda x: x % 2 == 1).shard(
        3, 1
    ),
    f"{SHUFFLE}, concatenate: {{a: [take: 3], b: []}}": lambda d: (
        (s := d.shuffle(7, 4)).take(3).concatenate(s)
    ),
    "sample_from_datasets: {datasets: {a: [take: 5], b: [skip: 5]}, weights: [.3, .7], seed: 9}": lambda d: (
        Dataset.sample_from_datasets([d.take(5), d.skip(5)], [0.3, 0.7], 9)
    ),
    "shuffle: {buffer_size: 1e9, seed: 4}, batch: 1e9": lambda d: d.shuffle(23, 4).batch(23),
}


@pytest.mark.parametrize("ops", BY_HAND)
def test_two_epochs_equal_the_pipeline_written_by_hand(engine, ops):
    dataset = BY_HAND[ops](Dataset.range(23))
    draws = pv.trace(recipe(ops, "size: 23", "loop: {epochs: 2}"), engine=engine)
    assert batches(draws) == by_hand(dataset) + by_hand(dataset)


def test_workers_rebuild_under_their_own_global_seed(engine):
    rest = "workers: 2\nglobal_seed: 5 + worker\nloop: {epochs: 2, iterator: rebuild}"
    draws = pv.trace(recipe("shard, shuffle: 6, batch: 4", "size: 20", rest), engine=engine)
    for worker in range(2):
        tf.random.set_seed(5 + worker)
        epochs = [by_hand(Dataset.range(20).shard(2, worker).shuffle(6).batch(4)) for _ in range(2)]
        assert batches(draws, worker=worker) == epochs[0] + epochs[1]


def test_streams_share_the_shuffled_object(engine):
    rest = "streams: {train: [take: 8], val: [skip: 8]}\nloop: {epochs: 2}"
    draws = pv.trace(recipe(SHUFFLE, "size: 12", rest), engine=engine)
    shared = Dataset.range(12).shuffle(7, 4)
    train, val = shared.take(8), shared.skip(8)
    assert draws.sample.tolist() == [int(x) for x in itertools.chain(train, val, train, val)]


def test_zip_partners(engine):
    draws = pv.trace(recipe(f"{SHUFFLE}, zip: {{a: [], b: []}}", "size: 12"), engine=engine)
    shared = Dataset.range(12).shuffle(7, 4)
    assert np.stack([draws.sample, draws.partner], 1).tolist() == by_hand(Dataset.zip((shared, shared)))


def test_imagenet_files_begin_as_tensorflow_datasets_reports(engine):
    ops = "list_files: {shuffle: false}, interleave: {cycle_length: 3, block_length: 2}, take: 8"
    draws = pv.trace(recipe(ops, "size: 1281167, files: 1024"), engine=engine)
    assert draws.sample.tolist() == [0, 1, 1251, 1252, 2502, 2503, 2, 3]


def test_a_kept_iterator_runs_dry(engine):
    loop = "loop: {epochs: 4, steps_per_epoch: 10, iterator: continue}"
    draws = pv.trace(recipe("shuffle: 105, batch: 10", "size: 105", loop), engine=engine)
    assert np.bincount(draws.epoch, minlength=4).tolist() == [100, 5, 0, 0]


@pytest.mark.parametrize(
    ("ops", "count"), [("repeat, batch: 10", 210), ("batch: 10, repeat", 210), ("repeat", 210)]
)
def test_an_endless_stream_is_drawn_for_two_passes(engine, ops, count):
    draws = pv.trace(recipe(ops, "size: 105"), engine=engine)
    assert len(draws) == count
    assert draws.notes == ("train never ends, so it was drawn for two passes.",)


def test_a_missing_seed_behaves_as_one(engine):
    ops = "list_files: {shuffle: false}, interleave: {cycle_length: 1, ops: [shuffle: 20]}"
    unseeded = recipe(ops, "size: 40, files: 2", "workers: 2\nloop: {epochs: 2, iterator: rebuild}")
    draws = pv.trace(unseeded, engine=engine, trials=2)
    orders = {
        tuple(order)
        for worker in (0, 1)
        for order in (draws.sample[draws.worker == worker] % 20).reshape(-1, 20)
    }
    assert len(orders) == 16  # files × epochs × trials × workers
    assert pv.trace(unseeded, engine=engine, trials=2).sample.tolist() == draws.sample.tolist()
    assert pv.trace(unseeded, engine=engine, trials=2, seed=1).sample.tolist() != draws.sample.tolist()


def test_an_unseeded_mix_picks_anew_for_each_stream(engine):
    mixed = Dataset.sample_from_datasets([Dataset.range(40), Dataset.range(40, 80)])
    first, second = mixed.take(80), mixed.take(81)
    assert by_hand(first) == by_hand(first) != by_hand(second)
    ops = "sample_from_datasets: {datasets: {a: [take: 40], b: [skip: 40]}}"
    draws = pv.trace(
        recipe(ops, "size: 80", "streams: {train: [], val: []}\nloop: {epochs: 2}"), engine=engine
    )
    train, val, train_again, _ = draws.sample.reshape(4, 80).tolist()
    assert train == train_again != val


def test_the_callers_random_state_is_neither_used_nor_disturbed(engine):
    expected = pv.trace("case3", engine=engine).sample.tolist()
    tf.random.set_seed(3)
    undisturbed = [float(tf.random.uniform([])) for _ in range(2)]
    tf.random.set_seed(3)
    first = float(tf.random.uniform([]))
    assert pv.trace("case3", engine=engine).sample.tolist() == expected
    assert [first, float(tf.random.uniform([]))] == undisturbed


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ("take: 10, repeat, filter: [4]", "filter keeps nothing of what reaches it"),
        ("batch: 7, batch: 4", "cannot batch batches of unequal length"),
        (
            "list_files, take: 1, cache, repeat, interleave: {cycle_length: 2, ops: [filter: {keep: 0}]}",
            "gets nothing",
        ),
    ],
)
def test_what_would_hang_or_fail_in_tensorflow_is_refused(engine, ops, cause):
    with pytest.raises(pv.InputError, match=f"recipe:2:.*{cause}"):
        pv.trace(recipe(ops, "size: 110, classes: 5, files: 2"), engine=engine)


@pytest.mark.parametrize(
    ("ops", "size", "steps", "race"),
    [
        ("shuffle: {buffer_size: 100, seed: 1}, repeat, batch: 10", 100, 9, True),
        ("shuffle: {buffer_size: 100, seed: 1}, repeat, batch: 10", 1000, 20, False),
        ("shuffle: {buffer_size: 100, seed: 1}, batch: 10", 100, 9, False),
        ("shuffle: {buffer_size: 10, seed: 1}, repeat, batch: 2, prefetch", 1400, 300, True),
        ("shuffle: {buffer_size: 10, seed: 1}, repeat, batch: 2, prefetch: 2", 1400, 300, False),
        ("shuffle: {buffer_size: 10, seed: 1}, repeat, batch: 2", 1000, 400, True),
        ("shuffle: {buffer_size: 10, seed: 1}, repeat, batch: 2, prefetch", 240, 20, False),
        ("map: {num_parallel_calls: 2, deterministic: false}", 100, 9, True),
    ],
)
def test_races_are_named(engine, ops, size, steps, race):
    draws = pv.trace(
        recipe(ops, f"size: {size}", f"loop: {{epochs: 3, steps_per_epoch: {steps}}}"), engine=engine
    )
    assert any("race" in note for note in draws.notes) == race


def test_unequal_batches_may_be_zipped_into_a_remainder_that_is_dropped(engine):
    ops = "batch: 2, zip: {a: [], b: []}, batch: {batch_size: 3, drop_remainder: true}"
    assert pv.trace(recipe(ops, "size: 9"), engine=engine).sample.tolist() == [0, 1, 2, 3, 4, 5]
