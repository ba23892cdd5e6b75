"""The loop, against Keras' own fit and tf.distribute's own datasets."""

import numpy as np
import pytest

import pipeline_viz as pv
from tests.helpers import recipe

SHUFFLE = "shuffle: {buffer_size: 50, seed: 3}"


def by_epoch(draws, stream="train", worker=0):
    own = (draws.stream == stream) & (draws.worker == worker)
    return [draws.sample[own & (draws.epoch == epoch)].tolist() for epoch in range(draws.epoch.max() + 1)]


def fitted(train, val, **arguments):
    """The ids that a real model gets in each epoch, of training and of validation."""
    import keras

    seen = {"train": [], "val": []}

    class Model(keras.Model):
        def call(self, ids):
            return ids

        def train_step(self, ids):
            seen["train"][-1] += ids.numpy().tolist()
            return {"loss": 0.0}

        def test_step(self, ids):
            seen["val"][-1] += ids.numpy().tolist()
            return {"loss": 0.0}

    def begin(*_):
        for epochs in seen.values():
            epochs.append([])

    model = Model()
    model.compile(run_eagerly=True)
    callbacks = [keras.callbacks.LambdaCallback(on_epoch_begin=begin)]
    model.fit(train, validation_data=val, callbacks=callbacks, verbose=0, shuffle=False, **arguments)
    return seen


@pytest.mark.filterwarnings("ignore:Your input ran out of data")
@pytest.mark.parametrize("length", ["known", "unknown"])
@pytest.mark.parametrize(
    ("steps", "validation_steps"), [(None, None), (5, None), (4, 1), (2, 2), (3, 3), (7, 4), (None, 1)]
)
def test_keras_mode_gives_the_ids_of_a_real_fit(length, steps, validation_steps):
    import tensorflow as tf

    shared = tf.data.Dataset.range(50).shuffle(50, seed=3)
    ops = SHUFFLE
    if length == "unknown":
        shared, ops = shared.filter(lambda _: True), f"{ops}, filter: {{keep: 1}}"
    train, val = shared.take(35).batch(8), shared.skip(35).batch(8)
    real = fitted(train, val, epochs=5, steps_per_epoch=steps, validation_steps=validation_steps)
    counts = f"steps_per_epoch: {steps or 'null'}, validation_steps: {validation_steps or 'null'}"
    streams = "streams: {train: [take: 35, batch: 8], val: [skip: 35, batch: 8]}"
    rest = f"{streams}\nloop: {{epochs: 5, iterator: keras, {counts}}}"
    for engine in ("replay", "tensorflow"):
        draws = pv.trace(recipe(ops, "size: 50", rest), engine=engine)
        assert {stream: by_epoch(draws, stream) for stream in real} == real


def test_keras_keeps_one_iterator_over_an_endless_dataset():
    import tensorflow as tf

    real = fitted(
        tf.data.Dataset.range(50).shuffle(50, seed=3).repeat().batch(8), None, epochs=4, steps_per_epoch=4
    )
    loop = "loop: {epochs: 4, iterator: keras, steps_per_epoch: 4}"
    assert by_epoch(pv.trace(recipe(f"{SHUFFLE}, repeat, batch: 8", "size: 50", loop))) == real["train"]


@pytest.mark.parametrize(
    ("restores", "expected"),
    [
        ("nothing", [[0, 1, 2, 3], [4, 5, 0, 1], [2, 3, 4, 5]]),
        ("step", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]),
        ("iterator", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]),
    ],
)
def test_a_restart_begins_anew_or_skips_what_is_done(restores, expected):
    restart = f"{{every: 3, restores: {restores}}}"
    loop = f"loop: {{epochs: 3, steps_per_epoch: 2, iterator: continue, restart: {restart}}}"
    assert by_epoch(pv.trace(recipe("batch: 2", rest=loop), engine="replay")) == expected


def test_skipping_steps_in_an_unseeded_order_repeats_samples():
    def distinct(restores):
        loop = f"loop: {{restart: {{every: 5, restores: {restores}}}}}"
        draws = pv.trace(recipe("shuffle: 100, batch: 10", rest=loop), engine="replay")
        assert len(draws) == 100
        return len(np.unique(draws.sample))

    assert distinct("iterator") == 100
    assert 60 < distinct("step") < 90


def distributed(dataset, policy, workers, worker):
    """What tf.distribute gives one worker with one replica, made by its own code with no cluster."""
    import tensorflow as tf
    from tensorflow.python.distribute import input_lib

    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy[policy.upper()]
    device = "/job:localhost/replica:0/task:0/device:CPU:0"
    shared_out = input_lib.DistributedDataset(
        input_lib.InputWorkers([(device, [device])]),
        tf.distribute.OneDeviceStrategy(device),
        dataset.with_options(options),
        num_replicas_in_sync=workers,
        input_context=tf.distribute.InputContext(workers, worker, workers),
    )
    return [ids for batch in shared_out._cloned_datasets[0] if (ids := batch.numpy().tolist())]


def batches(draws, worker):
    own = draws.worker == worker
    return [draws.sample[own & (draws.step == step)].tolist() for step in np.unique(draws.step[own])]


@pytest.mark.parametrize("policy", ["data", "off", "file"])
@pytest.mark.parametrize(("workers", "batch"), [(2, 8), (3, 12), (3, 8), (4, 6)])
def test_auto_sharding_is_tf_distributes(tmp_path, policy, workers, batch):
    import tensorflow as tf

    for file in range(5):
        (tmp_path / f"{file}.txt").write_text("".join(f"{10 * file + line}\n" for line in range(10)))
    files = tf.data.Dataset.from_tensor_slices(sorted(map(str, tmp_path.iterdir())))
    ids = files.interleave(tf.data.TextLineDataset, 2).map(lambda line: tf.strings.to_number(line, tf.int32))
    dataset = ids.shuffle(50, seed=3, reshuffle_each_iteration=False).batch(batch)
    frozen = "shuffle: {buffer_size: 50, seed: 3, reshuffle_each_iteration: false}"
    ops = f"list_files: {{shuffle: false}}, interleave: 2, {frozen}, batch: {batch}"
    for engine in ("replay", "tensorflow"):
        draws = pv.trace(
            recipe(ops, "size: 50, files: 5", f"workers: {workers}\nauto_shard: {policy}"), engine=engine
        )
        for worker in range(workers):
            assert batches(draws, worker) == distributed(dataset, policy, workers, worker)


@pytest.mark.parametrize("engine", ["replay", "tensorflow"])
def test_a_worker_that_would_wait_for_ever_for_its_part_is_an_error(engine):
    starved = recipe(
        "batch: 1, repeat", "size: 8", "workers: 2\nauto_shard: data\nloop: {steps_per_epoch: 9}"
    )
    with pytest.raises(pv.InputError, match="recipe:4:1: the batches are too small for worker 1"):
        pv.trace(starved, engine=engine)
