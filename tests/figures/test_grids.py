"""The streaming bins against a full matrix of samples × steps."""

import gc
import itertools
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pipeline_viz.analysis.grids.builder import GridBuilder
from pipeline_viz.analysis.grids.zoom import Zoom
from pipeline_viz.analysis.measure import Tally
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support import compiled
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import Chunk, EpochEnd, Header, Population, StreamInfo


def events_of(epochs, workers=1, stream="train", batches_per_chunk=97):
    """`epochs` holds, for each epoch and worker, a list of batches."""
    taken = [0] * workers
    for epoch, by_worker in enumerate(epochs):
        batches = sorted(
            (step, worker, batch) for worker in range(workers) for step, batch in enumerate(by_worker[worker])
        )
        for first in range(0, len(batches), batches_per_chunk):
            part = batches[first : first + batches_per_chunk]
            yield Chunk(
                stream,
                epoch,
                np.concatenate([batch for _, _, batch in part]).astype(np.int32),
                np.array([len(batch) for _, _, batch in part]),
                np.array([taken[worker] + step for step, worker, _ in part]),
                np.array([worker for _, worker, _ in part]),
            )
        yield EpochEnd(stream, epoch, tuple(map(len, by_worker)))
        taken = [before + len(own) for before, own in zip(taken, by_worker, strict=True)]


def binned(*arguments, **options):
    return binned_and_measured(*arguments, **options)[0]


def binned_and_measured(
    facts, streams, workers=1, zoom=None, by_epoch=True, members=None, batch_size=4, chunk=97
):
    infos = tuple(StreamInfo(name, batch_size, by_epoch, True) for name in streams)
    population = Population(facts.size if members is None else int(members.sum()), members)
    header, populations = Header(facts, infos, workers, 1, 1), dict.fromkeys(streams, population)
    builder, tally = GridBuilder(header, populations, zoom or Zoom()), Tally(header, populations)
    for name, epochs in streams.items():
        for event in events_of(epochs, workers, name, chunk):
            for consumer in (builder.add, *tally.consumers):
                consumer(event)
    measured = tally.finish()
    return builder.finish(measured).streams, measured


def sums(matrix, bins, axis):
    parts = [matrix.take(range(a, b), axis).sum(axis) for a, b in itertools.pairwise(bins.edges)]
    return np.stack(parts, axis)


@pytest.mark.parametrize("turns", [10**18, 0], ids=["interpreted", "compiled"])
@settings(max_examples=20, phases=[Phase.generate], deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1000),
    size=st.sampled_from([1, 3, 40, 701]),
    length=st.sampled_from([2, 30, 450]),
    workers=st.sampled_from([1, 1, 2, 10]),
    classes=st.sampled_from([2, 400]),
    share=st.sampled_from([0.03, 0.8, 1]),
    by_epoch=st.booleans(),
    zoomed=st.booleans(),
    coarse=st.booleans(),
)
def test_bins_equal_brute_force(turns, seed, size, length, workers, classes, share, by_epoch, zoomed, coarse):
    rng = np.random.default_rng(seed)
    members = rng.random(size) < share
    members[0] = True
    pool = np.append(np.repeat(np.flatnonzero(members), 50), rng.integers(size, size=2))
    labels = rng.integers(classes + 1, size=size).astype(np.uint16)
    length = length // 5 + 2 if workers == 10 else length
    epochs = [
        [
            [rng.choice(pool, rng.integers(1, 5)).tolist() for _ in range(length - rng.integers(2))]
            for _ in range(workers)
        ]
        for _ in range(3)
    ]
    zoom = Zoom((size // 3, 10**30), (1, 2 * length)) if zoomed else Zoom()
    facts = Facts(size, labels, tuple(map(str, range(classes))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "_INTERPRETED_TURNS", turns)
        grids, measured = binned_and_measured(facts, {"train": epochs}, workers, zoom, by_epoch, members)
    grid = grids["train"].coarsened(17, 23) if coarse else grids["train"]

    offsets = np.cumsum([0] + [max(map(len, epoch)) for epoch in epochs])
    batches = sorted(
        (offsets[epoch] + step, worker, epoch, batch)
        for epoch in range(3)
        for worker in range(workers)
        for step, batch in enumerate(epochs[epoch][worker])
    )
    matrix = np.zeros((workers, size, offsets[-1]), int)
    drawn, starts = 0, {}
    for step, worker, epoch, batch in batches:
        np.add.at(matrix[worker, :, step], batch, 1)
        current = epoch if by_epoch else drawn // members.sum()
        starts.setdefault(current, step)
        drawn += len(batch)
    whole = matrix.sum(0)
    everyone = members | whole.any(1)
    seen = whole.cumsum(1)[everyone][:, grid.steps.edges[1:] - 1]
    for layer in grid.layers:
        own = whole if layer.worker is None else matrix[layer.worker]
        assert np.array_equal(layer.counts, sums(sums(own, grid.samples, 0), grid.steps, 1))
        assert np.array_equal(layer.earlier, sums(own[:, : grid.steps.start].sum(1), grid.samples, 0))
    assert np.array_equal(grid.members, sums(everyone, grid.samples, 0))
    assert np.array_equal(grid.fewest, seen.min(0))
    assert np.array_equal(grid.most, seen.max(0))
    assert np.allclose(grid.mean_seen(grid.layers[0]), seen.mean(0))
    assert (grid.totals.draws, grid.totals.unseen) == (drawn, (everyone & ~whole.any(1)).sum())
    inside = sorted({step for step in starts.values() if grid.steps.start < step < grid.steps.stop})
    assert grid.pass_starts is None if len(inside) > 150 else grid.pass_starts.tolist() == inside
    overlap = measured["train"].epochs.worker_overlap
    shared = np.isin(np.arange(size), overlap.samples if overlap else [])
    for layer in grid.layers:
        own = everyone if layer.worker is None else matrix[layer.worker].any(1)
        assert np.array_equal(layer.shared_by_workers, sums(shared & own, grid.samples, 0))
    assert np.array_equal(grid.unreached, sums(~everyone, grid.samples, 0))

    mix = grid.classes
    by_class = np.zeros((mix.classes.stop, whole.shape[1]), int)
    np.add.at(by_class, labels, whole)
    assert np.array_equal(mix.counts, sums(sums(by_class, mix.classes, 0), grid.steps, 1))
    for column in (0, len(grid.steps) - 1):
        first, last = grid.steps.edges[column : column + 2]
        distinct = [len(set(labels[batch])) for step, _, _, batch in batches if first <= step < last]
        assert (mix.fewest[column], mix.most[column]) == (min(distinct), max(distinct))
        assert mix.mean[column] == pytest.approx(np.mean(distinct))


@pytest.mark.parametrize("by_epoch", [True, False])
@pytest.mark.parametrize("chunk", [1, 13, 10_000])
def test_windows_of_passes_are_exact_however_the_draws_are_cut_into_chunks(chunk, by_epoch):
    orders = [np.random.default_rng(number).permutation(60) for number in range(12)]
    passes = [order.reshape(-1, 1).tolist() for order in orders]
    epochs = [[each] for each in passes] if by_epoch else [[[batch for each in passes for batch in each]]]

    def grid(**zoom):
        return binned(
            Facts(60), {"train": epochs}, zoom=Zoom(**zoom), by_epoch=by_epoch, batch_size=1, chunk=chunk
        )["train"]

    def drawn(part):
        return part.layers[0].counts.argmax(axis=0).tolist()

    whole = grid()
    assert (len(whole.steps), whole.steps.width) == (360, 2)
    first, last = whole.excerpts
    assert (first.passes, drawn(first.grid)) == (range(2), [*orders[0], *orders[1]])
    assert (last.passes, drawn(last.grid)) == (range(11, 12), [*orders[11]])
    middle = grid(passes=(4, 6))
    assert (drawn(middle), middle.pass_starts.tolist()) == ([*orders[4], *orders[5]], [300])
    assert middle.layers[0].earlier.tolist() == [4] * 60


def test_bins_of_unequal_size_look_alike():
    size = 1009  # a prime, so the last row is short; so is the last column
    grid = binned(Facts(size), {"train": [[[list(range(size))] * 515]]})["train"]
    assert len(set(grid.layers[0].counts.ravel())) > 2
    assert np.allclose(grid.enrichment(grid.layers[0]), 1)
    assert np.allclose(grid.times_seen(grid.layers[0])[:, -1], 515)


def test_samples_of_two_streams_are_marked():
    grids = binned(Facts(6), {"train": [[[[0, 1, 2, 3]]]], "val": [[[[3, 4]]]], "test": [[[]]]})
    assert grids["train"].layers[0].shared_by_streams.tolist() == [0, 0, 0, 1, 0, 0]
    assert [grid.totals.shared_by_streams for grid in grids.values()] == [1, 1, 0]
    assert grids["test"].layers[0].counts.shape == (6, 0)


def test_ideal_classes_in_a_batch_is_the_mean_over_all_batches():
    labels = np.array([0, 0, 0, 0, 0, 1, 1, 2], np.uint8)
    grid = binned(Facts(8, labels, ("a", "b", "c")), {"train": [[[[0]]]]})["train"]
    every = [len(set(batch)) for batch in itertools.combinations(labels, 4)]
    assert grid.classes.ideal == pytest.approx(np.mean(every))


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ({"samples": (5, 9)}, "samples run from 0 to 4"),
        ({"steps": (2, 9)}, "steps run from 0 to 1"),
        ({"steps": (3, 3)}, "empty or negative"),
    ],
)
def test_a_window_outside_the_data_is_refused(window, message):
    with pytest.raises(InputError, match=message):
        binned(Facts(5), {"train": [[[[0], [1]]]]}, zoom=Zoom(**window))


def test_memory_is_flat_in_epochs():
    def held_after(epochs):
        header = Header(Facts(50), (StreamInfo("train", 1, True, True),), 1, 1, 1)
        tracemalloc.start()
        builder = GridBuilder(header, {"train": Population(50)}, Zoom())
        for event in events_of([[[epoch % 50]]] for epoch in range(epochs)):
            builder.add(event)
        gc.collect()  # also empties the free lists
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return held

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "_INTERPRETED_TURNS", 10**18)
        assert held_after(3000) < held_after(600) + 10_000


def test_binning_does_not_import_matplotlib():
    code = "import sys, pipeline_viz.analysis.grids.builder; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
