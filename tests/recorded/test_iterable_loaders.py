import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pipeline_viz
from pipeline_viz.recorded.iterable.record import record
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import Chunk

BATCHES = [[3, 1], [0, 2], [4]]


def batches(trace, stream="train"):
    """Each batch as (epoch, worker, samples)."""
    return [
        (chunk.epoch, worker, part.tolist())
        for chunk in trace.events(0)
        if isinstance(chunk, Chunk) and chunk.stream == stream
        for worker, part in zip(
            chunk.workers, np.split(chunk.samples, np.cumsum(chunk.sizes)[:-1]), strict=True
        )
    ]


def for_epochs(count):
    return [(epoch, 0, batch) for epoch in range(count) for batch in BATCHES]


@pytest.mark.parametrize(
    ("loader", "options"),
    [
        (BATCHES, {}),
        ([np.array(batch, np.uint8)[:, None] for batch in BATCHES], {}),
        ([[f"{5 * sample}.jpg" for sample in batch] for batch in BATCHES], {}),
        ([[Path(f"{sample}.jpg") for sample in batch] for batch in BATCHES], {}),
        ([3, 1, 0, 2, 4], {"batch_size": 2}),
        ([{"id": batch, "image": None} for batch in BATCHES], {"ids": "id"}),
        ([(None, batch) for batch in BATCHES], {"ids": -1}),
        ([(None, batch) for batch in BATCHES], {"ids": lambda batch: batch[1]}),
        (lambda: iter(BATCHES), {}),
    ],
)
def test_kinds_of_batches(loader, options):
    trace = record(loader, **options)
    assert batches(trace) == for_epochs(2)
    assert (trace.engine, trace.header.facts.size, trace.populations(0)["train"].size) == ("iterable", 5, 5)
    assert trace.header.streams[0].epochs_are_passes


def test_tensorflow_tensors():
    import tensorflow as tf

    dataset = tf.data.Dataset.from_tensor_slices(([3, 1, 0, 2, 4], list("dbace"))).batch(2)
    assert batches(record(dataset, ids=0)) == batches(record(dataset, ids=1)) == for_epochs(2)


def test_a_function_gets_the_epoch_and_the_worker():
    trace = record(
        train=lambda epoch, worker: [[10 * epoch + worker]], val=lambda _, worker: [[20 + worker]], workers=2
    )
    assert batches(trace) == [(0, 0, [0]), (0, 1, [1]), (1, 0, [10]), (1, 1, [11])]
    assert batches(trace, "val") == [(0, 0, [20]), (0, 1, [21]), (1, 0, [20]), (1, 1, [21])]
    assert batches(record(lambda epoch: [[epoch]], epochs=3)) == [(epoch, 0, [epoch]) for epoch in range(3)]


def test_an_iterator_is_read_once_or_runs_on():
    assert batches(record(iter(BATCHES))) == for_epochs(1)
    endless = record(itertools.count(), steps_per_epoch=2, batch_size=2)
    assert batches(endless) == [(0, 0, [0, 1]), (0, 0, [2, 3]), (1, 0, [4, 5]), (1, 0, [6, 7])]
    assert batches(record(BATCHES, steps_per_epoch=1)) == [(0, 0, [3, 1]), (1, 0, [3, 1])]
    dry = record(iter(BATCHES), steps_per_epoch=2, epochs=4)
    assert "The data of train had ended before epoch 2." in dry.notes


def test_many_batches():
    assert [batch[2] for batch in batches(record(range(5000), epochs=1, batch_size=3))] == [
        list(range(start, min(start + 3, 5000))) for start in range(0, 5000, 3)
    ]


@pytest.mark.parametrize(
    "labels",
    [
        [10, 2, 2, 10, 2],
        {0: 10, 1: 2, 2: 2, 3: 10, 4: 2},
        lambda batch: [2 if sample % 3 else 10 for sample in batch],
        lambda batch: np.eye(11)[[2 if sample % 3 else 10 for sample in batch]],
    ],
)
def test_labels(labels):
    facts = record(BATCHES, labels=labels).header.facts
    assert (facts.class_names, facts.labels.tolist()) == (("2", "10"), [1, 0, 0, 1, 0])


def used_up():
    iterator = iter(BATCHES)
    return lambda: iterator


@pytest.mark.parametrize(
    ("loader", "options", "message"),
    [
        (None, {}, "give an iterable of batches"),
        (iter(BATCHES), {"epochs": 3}, "one-shot iterator, so it cannot be read for 3 epochs"),
        (used_up(), {}, "yielded nothing in epoch 1"),
        ([], {}, "train yielded nothing"),
        ([[1], []], {}, "an empty batch at step 1"),
        (itertools.cycle(BATCHES), {"size": 5}, "If it is endless, give steps_per_epoch"),
        ([(np.zeros((2, 4, 4)), np.arange(2))], {}, "this one is a tuple of 2. Pick them out with ids="),
        ([{"x": 1, "id": 2}], {}, "a mapping with the keys 'x', 'id'"),
        ([np.zeros(3)], {}, r"float64 shaped \(3,\)"),
        ([{"x": 1}], {"ids": "id"}, "ids='id' picks nothing out of a dict"),
        ([[1], ["a"]], {}, "some ids are numbers and some are names"),
        ([[-1]], {}, "found -1"),
        (BATCHES, {"epoch": 3}, "did you mean 'epochs'"),
        (BATCHES, {"epochs": 0}, "epochs must be a whole number"),
        (BATCHES, {"train": BATCHES}, "given twice"),
        (BATCHES, {"workers": 2}, r"must be a function of \(epoch, worker\)"),
        (BATCHES, {"size": 3}, "there is a sample 4, but the size was given as 3"),
        (BATCHES, {"labels": [0, 1], "size": 5}, "labels has 2 entries"),
        (BATCHES, {"labels": lambda batch: [0]}, r"a batch of 2 ids has labels shaped \(1,\)"),
        (["a"], {"labels": [0]}, "give labels as a mapping"),
        ("log.csv", {}, "must be an iterable of batches"),
    ],
)
def test_mistakes(loader, options, message):
    with pytest.raises(InputError, match=message):
        record(loader, **options)


def test_no_framework_is_imported():
    code = (
        "import sys; from pipeline_viz.recorded.iterable.record import record; "
        "print(record([[0, 1]]).header.expected_draws, {'tensorflow', 'torch', 'pyarrow'} & set(sys.modules))"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "4 set()\n"


def test_check_uses_the_size_of_a_recording():
    order = np.random.default_rng(0).permutation
    draws = pipeline_viz.from_iterable(lambda: order(100).reshape(10, 10))
    assert "never-seen" in pipeline_viz.check(draws).not_checked
    told = pipeline_viz.check(draws, size=1000)
    assert "never-seen" not in told.not_checked and told.notes == ()
    with pytest.raises(InputError, match="an option cannot change them"):
        pipeline_viz.check(draws, repeat=2)


def test_a_size_and_a_batch_size_given_afterwards():
    recorded = record(range(90), epochs=1)
    assert (recorded.header.size_is_known, recorded.header.streams[0].batch_size) == (False, 1)
    told = recorded.with_options(1000, 30)
    assert (told.header.facts.size, told.header.size_is_known, told.notes) == (1000, True, ())
    assert (told.header.streams[0].batch_size, told.header.expected_draws) == (30, 90)
    with pytest.raises(InputError, match="there is a sample 89, but the size was given as 50"):
        recorded.with_options(50, None)
    (note,) = record([[0, 1], [2, 3]], size=4).with_options(None, 3).notes
    assert "the batch size given was not used" in note
