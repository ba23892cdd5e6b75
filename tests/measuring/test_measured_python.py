"""Generators, `PyDataset`, PyTorch and Grain, and data that cannot be read to its end."""

import itertools
import threading
import time

import keras
import numpy as np
import pytest

from tests.measuring.jobs import SIZE, X, Y, epochs_of, measured, really_fitted, shared

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Batches(keras.utils.PyDataset):
    def __init__(self, x=X, y=Y, *, reshuffles=False, noise=0.0):
        super().__init__()
        self.x, self.y, self.reshuffles, self.noise = x, y, reshuffles, noise
        self.order, self.rng = np.arange(len(x)), np.random.default_rng(1)

    def __len__(self):
        return len(self.x) // 16

    def __getitem__(self, index):
        rows = self.order[16 * index :][:16]
        return self.x[rows] + self.noise * np.random.random(), self.y[rows]

    def on_epoch_end(self):
        if self.reshuffles:
            self.rng.shuffle(self.order)


def passes(x=X, y=Y, *, reshuffles=True):
    rng = np.random.default_rng(1)
    while True:
        order = rng.permutation(len(x)) if reshuffles else np.arange(len(x))
        for rows in order.reshape(-1, 10):
            yield x[rows], y[rows]


def pattern(epochs):
    """The draws, whatever the samples are called."""
    numbers = {}
    return [[numbers.setdefault(sample, len(numbers)) for sample in epoch] for epoch in epochs]


@pytest.mark.parametrize("reshuffles", [False, True])
def test_a_py_dataset_is_read_as_fit_reads_it(reshuffles):
    trace = measured(Batches(reshuffles=reshuffles), shuffle=True)
    real = really_fitted(Batches(reshuffles=reshuffles), shuffle=True)["train"]
    if real == really_fitted(Batches(reshuffles=reshuffles), shuffle=True)["train"]:
        assert pattern(epochs_of(trace)) == pattern(real)
    else:  # an older Keras shuffles differently in every run
        assert [len(set(epoch)) for epoch in epochs_of(trace)] == [len(set(epoch)) for epoch in real]
    assert trace.header.facts.ordered != reshuffles
    assert trace.header.streams[0].epochs_are_passes


def test_a_generator_goes_on_from_one_epoch_to_the_next():
    trace = measured(passes(), passes(X[:40], Y[:40], reshuffles=False), steps=5, validation_steps=3)
    assert pattern(epochs_of(trace)) == pattern(really_fitted(passes(), steps=5, shuffle=False)["train"])
    assert [trace.populations(0)[name].size for name in ("train", "val")] == [SIZE, 40]
    assert shared(trace) == 40
    assert not trace.header.streams[0].restarts


@pytest.mark.parametrize(
    "batch",
    [
        lambda x, y: {"values": x, "mask": x > 0, "labels": y},
        lambda x, y: [tuple(map(str, x)), y],
        lambda x, y: ([x, x], y),
        lambda x, y: (list(x), [{"label": each} for each in y]),
    ],
)
def test_the_rows_of_a_batch_are_found_whatever_its_layout(batch):
    trace = measured([batch(X[rows], Y[rows]) for rows in np.arange(SIZE).reshape(-1, 10)], epochs=1)
    assert (trace.header.facts.size, trace.header.streams[0].batch_size) == (SIZE, 10)


def test_a_generator_that_ends_runs_dry():
    trace = measured(itertools.islice(passes(), 12), steps=5, epochs=4)
    assert list(map(len, epochs_of(trace))) == [50, 50, 20, 0]
    assert trace.populations(0)["train"].size == SIZE


def test_samples_with_equal_rows_take_turns():
    x, y = np.concatenate([X, X[:8]]), np.concatenate([Y, Y[:8]])
    for epoch in epochs_of(measured(Batches(x, y, reshuffles=True))):
        assert sorted(epoch) == list(range(SIZE + 8))


def test_random_augmentation_hides_the_samples_but_not_their_steps():
    trace = measured(Batches(noise=0.1), Batches())
    train, val = trace.header.streams
    assert "cannot be told apart" in train.anonymous
    assert val.unmatched and not val.anonymous
    assert list(map(len, epochs_of(trace))) == [112] * 3


def test_draws_with_replacement_are_not_taken_for_passes():
    rng = np.random.default_rng(0)
    batches = ((X[rows], Y[rows]) for rows in iter(lambda: rng.choice(SIZE, 10).tolist(), None))
    assert measured(batches, steps=12).header.streams[0].anonymous


def test_image_iterators_are_followed_through_their_augmentation():
    from keras.src.legacy.preprocessing.image import ImageDataGenerator

    images, flow = X.reshape(SIZE, 2, 2, 1), ImageDataGenerator(rotation_range=30).flow
    trace = measured(flow(images[:100], Y[:100]), flow(images[80:], Y[80:]), shuffle=True)
    assert [sorted(epoch) for epoch in epochs_of(trace)] == [list(range(100))] * 3
    assert shared(trace) == 20


def test_a_callback_that_reorders_the_data_is_called():
    batches = Batches()
    reorders = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: batches.rng.shuffle(batches.order))
    first, second, _ = epochs_of(measured(batches, callbacks=(reorders,)))
    assert first != second


def test_an_order_that_only_the_scripts_loop_changes_is_not_taken_for_frozen():
    batches = [(X[:60], Y[:60]), (X[60:], Y[60:])]
    assert "changes the order" in measured(batches, iterator="fresh", first_batches=batches).header.incomplete
    assert measured(batches, iterator="fresh", first_batches=batches[:1] * 2).header.incomplete is None


def test_a_stream_that_hangs_is_left_behind():
    release = threading.Event()

    def hangs():
        yield from itertools.islice(passes(), 7)
        release.wait()

    trace = measured(hangs(), steps=5, budget=0.3)
    release.set()
    assert "only 1 of the 3 epochs" in trace.header.incomplete
    assert list(map(len, epochs_of(trace))) == [50]


def test_only_whole_epochs_are_kept_when_the_budget_ends():
    slow = (time.sleep(0.02) or batch for batch in passes())
    trace = measured(slow, steps=1000, budget=0.2)
    assert "no whole epoch" in trace.header.incomplete and "--budget" in trace.header.incomplete
    assert epochs_of(trace) == []


def test_an_error_in_the_data_is_named():
    trace = measured((X[rows], Y[rows]) for rows in ([0, 1], [2, SIZE]))
    assert "IndexError" in trace.header.incomplete


def test_a_loader_is_read_through_its_sampler():
    torch = pytest.importorskip("torch")
    data = torch.utils.data

    class Unloadable(data.Dataset):
        def __len__(self):
            return SIZE

        def __getitem__(self, index):
            raise OSError("not to be decoded")

    def loaders(dataset, **arguments):
        train, val = data.Subset(dataset, range(20, SIZE)), data.Subset(dataset, range(30))
        seeded = torch.Generator().manual_seed(0)
        return data.DataLoader(train, 16, True, generator=seeded, **arguments), data.DataLoader(val, 16)

    trace = measured(*loaders(Unloadable(), num_workers=2), iterator="fresh")
    real = loaders(torch.arange(SIZE))[0]
    assert epochs_of(trace) == [torch.cat(list(real)).tolist() for _ in range(3)]
    assert shared(trace) == 10


def test_weights_offer_every_sample_but_those_of_weight_zero():
    torch = pytest.importorskip("torch")
    data = torch.utils.data

    dataset = data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    for weights, offered in ([1.0] * 4, SIZE), ((Y > 0).astype(float), 90):
        sampler = data.WeightedRandomSampler(weights, SIZE)
        trace = measured(data.DataLoader(dataset, 10, sampler=sampler), iterator="fresh")
        assert trace.populations(0)["train"].size == offered
        assert not trace.header.streams[0].epochs_are_passes


def test_set_epoch_is_called_only_if_the_script_calls_it():
    data = pytest.importorskip("torch.utils.data")

    for sets_epoch in False, True:
        loader = data.DataLoader(range(SIZE), 10, sampler=data.DistributedSampler(range(SIZE), 1, 0))
        first, second, _ = epochs_of(measured(loader, iterator="fresh", sets_epoch=sets_epoch))
        assert (first != second) == sets_epoch


@pytest.mark.parametrize("filtered", [False, True])
def test_grain_gives_its_own_order(filtered):
    grain = pytest.importorskip("grain")

    samples = grain.MapDataset.source(list(zip(X, Y, strict=True))).seed(3).map(tuple).shuffle()
    if filtered:
        samples = samples.filter(lambda pair: pair[1] > 0)
    else:
        samples = samples.random_map(lambda pair, rng: (pair[0] + [0, 1, 1, 1] * rng.random(4), pair[1]))
    dataset = samples.repeat(1 if filtered else 2).to_iter_dataset().batch(16)
    real = [[int(row[0]) for x, _ in dataset for row in x]]
    trace = measured(dataset, iterator="fresh", epochs=1)
    if filtered:  # it is read by its content, which has the labels
        assert trace.header.facts.class_names == ("1", "2", "3")
        assert (trace.header.facts.labels[epochs_of(trace)[0]] + 1).tolist() == Y[real[0]].tolist()
    else:
        assert epochs_of(trace) == real
