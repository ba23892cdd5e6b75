"""The streaming metrics against their definitions, worked out the slow way."""

import itertools
import weakref
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline_viz as pv
from pipeline_viz.analysis import batches, makeup, touched
from pipeline_viz.analysis.entropy import expected_entropy
from pipeline_viz.analysis.measure import Tally
from pipeline_viz.analysis.metrics import mean, summarise_all
from pipeline_viz.analysis.overlap import overlap
from pipeline_viz.analysis.stats import Stat
from pipeline_viz.api.inputs import one_subject
from pipeline_viz.engines import driver
from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.workflows.observe import observe
from tests.helpers import cli, recipe, rules
from tests.rules.verdicts import diagnosed


def measured(subject, trials=4):
    trace = Simulation(one_subject(subject, {})[0].plan, "replay", trials=trials)
    return summarise_all(trace.header, observe(trace, "test")[0])["train"].metrics


def entropy(labels):
    shares = np.array(list(Counter(labels).values())) / len(labels)
    return -shares @ np.log2(shares)


def spearman(left, right):
    return np.corrcoef(np.argsort(np.argsort(left)), np.argsort(np.argsort(right)))[0, 1]


def slow_metrics(draws, labels):
    population = sorted(set(draws.sample.tolist()))
    n, ids = len(population), [population.index(sample) for sample in draws.sample]
    passes = max(1, len(ids) // n)
    batches = defaultdict(list)
    for _, group in itertools.groupby(range(len(ids)), key=lambda at: (draws.step[at], draws.worker[at])):
        places = list(group)
        batches[places[0] // n].append([ids[at] for at in places])
    values = defaultdict(list)
    last_place = last_pairs = None
    for number in range(passes):
        place = {each: at for at, each in enumerate(dict.fromkeys(ids[number * n : (number + 1) * n]))}
        home = {each: at for at, batch in reversed(list(enumerate(batches[number]))) for each in batch}
        pairs = {(a, b) for a in home for b in home if a < b and home[a] == home[b]}
        full = [batch for batch in batches[number] if len(batch) > 1]
        values["coverage"].append(len(place) / n)
        values["order_correlation"].append(spearman(list(place), list(place.values())))
        values["batch_spread"].append(np.mean([np.var(batch, ddof=1) for batch in full]) / (n * (n + 1) / 12))
        values["label_entropy"].append(
            np.mean([entropy([labels[population[i]] for i in batch]) for batch in full])
        )
        values["neighbours_together"].append(sum((i, i + 1) in pairs for i in range(n - 1)) / (n - 1))
        if last_place:
            common = [each for each in place if each in last_place]
            values["epoch_correlation"].append(
                spearman([place[i] for i in common], [last_place[i] for i in common])
            )
            values["batch_mates_repeated"].append(len(pairs & last_pairs) / len(last_pairs))
        last_place, last_pairs = place, pairs
    if n < len(labels):
        values["reach"].append(n / len(labels))
    return {name: np.mean(each) for name, each in values.items()}


@settings(max_examples=120)
@given(
    st.integers(12, 30),
    st.permutations(["shuffle: {buffer}", "repeat: {count}", "batch: {batch}"]),
    st.integers(1, 70),
    st.integers(1, 4),
    st.integers(2, 7),
    st.sampled_from(["", "filter: {{keep: 0.75}}, ", "skip: 4, "]),
    st.integers(1, 2),
    st.integers(3, 300),
)
def test_metrics_equal_their_definitions(quarter, order, buffer, count, batch, selection, workers, chunk):
    size = 4 * quarter
    ops = (selection + "shard, " + ", ".join(order)).format(buffer=buffer, count=count, batch=batch)
    subject = recipe(ops, f"size: {size}, classes: 4", f"workers: {workers}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "CHUNK_DRAWS", chunk)
        metrics = measured(subject, trials=1)
    expected = slow_metrics(pv.trace(subject, engine="replay"), np.arange(size) // quarter)
    assert {name: metric.value for name, metric in metrics.items()} == pytest.approx(expected, abs=1e-9)


NAMES = "coverage order_correlation batch_spread label_entropy neighbours_together batch_mates_repeated"
NAMES += " epoch_correlation"


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("shuffle: 100, repeat: 2, batch: 10", (1, 0, 1, 2.604, 0.091, 0.091, 0)),
        ("shuffle: 50, repeat: 2, batch: 10", (1, 0.366, 0.840, 2.467, 0.115, 0.096, 0.166)),
        ("shuffle: 25, repeat: 2, batch: 10", (1, 0.757, 0.422, 2.084, 0.193, 0.132, 0.587)),
        ("shuffle: 20, repeat: 2, batch: 10", (1, 0.831, 0.309, 1.957, 0.228, 0.152, 0.700)),
    ],
)
def test_reference_values(ops, expected):
    subject = recipe(ops, "size: 100, classes: 10")
    metrics = measured(subject, trials=300)
    assert [metrics[name].value for name in NAMES.split()] == pytest.approx(expected, abs=0.02)
    assert [metrics[name].ideal for name in NAMES.split()] == pytest.approx(
        (1, 0, 1, 2.604, 0.091, 0.091, 0), abs=1e-3
    )


@pytest.mark.parametrize("ops", ["shuffle: 500, take: 30", "filter: {keep: 0.01}, shuffle: 9"])
def test_short_passes_over_a_large_source_measure_the_same_without_a_scan(ops, monkeypatch):
    subject = recipe(f"{ops}, repeat: 5, batch: 4", "size: 4000, classes: 40")
    sparse = measured(subject)
    for module in (touched, batches, makeup):
        monkeypatch.setattr(module, "SPARSE", 10**9)
    scanned = measured(subject)
    assert {name: each.value for name, each in sparse.items()} == pytest.approx(
        {name: each.value for name, each in scanned.items()}
    )


def test_the_ideal_entropy_is_the_mean_over_all_batches():
    labels = [0] * 6 + [1] * 3 + [2]
    for size in (2, 5, 9, 10):
        expected = np.mean([entropy(batch) for batch in itertools.combinations(labels, size)])
        assert expected_entropy(np.array([6, 3, 0, 1]), size) == pytest.approx(expected)


def test_a_metric_that_does_not_apply_is_left_out():
    assert list(pv.check(recipe("shuffle: 100")).streams["train"].metrics) == [
        "coverage",
        "order_correlation",
    ]


def test_a_trailing_partial_pass_counts_only_alone():
    def coverage(steps):
        subject = recipe("shuffle: 100, repeat, batch: 10", rest=f"loop: {{steps_per_epoch: {steps}}}")
        return measured(subject)["coverage"].value

    assert (coverage(3), coverage(23)) == (pytest.approx(0.3), 1)


def test_correlations_do_not_overflow_at_millions_of_samples():
    metrics = pv.check(recipe("shuffle: 100%, repeat: 2, batch: 1000", "size: 5e6")).streams["train"].metrics
    assert abs(metrics["order_correlation"].value) < 0.005
    assert abs(metrics["epoch_correlation"].value) < 0.005
    assert metrics["batch_spread"].value == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("name", ["ours", "case3", "case7"])
def test_a_trace_reads_back_to_the_same_metrics_and_findings(tmp_path, name):
    (tmp_path / "draws.csv").write_text(
        cli("trace", name, "--trials", 4, "--engine", "replay", cwd=tmp_path).stdout
    )
    direct, read = pv.check(name), pv.check(tmp_path / "draws.csv", size=100)
    assert read.streams == direct.streams
    assert rules(read) == rules(direct)
    assert read.not_checked["frozen-augmentation"] == "needs ops"


def test_a_misspelt_metric_is_an_error():
    with pytest.raises(ValueError, match="batch_spred"):
        mean([], "batch_spred")


def test_reach_tells_of_the_shards_that_no_worker_reads():
    metrics = measured(recipe("shard: 4, shuffle: 100", rest="workers: 3"))
    assert (metrics["coverage"].value, metrics["reach"].value) == (1, 0.75)


def test_files_in_a_batch():
    def files(ops):
        train = diagnosed(recipe(ops, "size: 4000, files: 20")).own["train"]
        return train.mean(Stat.FILES_IN_BATCH), train.mean(Stat.IDEAL_FILES_IN_BATCH)

    ideal = 20 * (1 - 0.95**10)
    assert files("list_files, interleave: 2, batch: 10") == pytest.approx((2, ideal))
    assert files("shuffle: 4000, batch: 10") == pytest.approx((ideal, ideal), rel=0.03)


def test_overlaps_and_counts_equal_those_of_the_draws():
    streams = "streams: {train: [take: 60, shard, batch: 5], val: [skip: 60, shard, batch: 5]}"
    subject = recipe("shuffle: 30", rest=f"{streams}\nworkers: 3\nloop: {{epochs: 2}}")
    own, draws = diagnosed(subject).own, pv.trace(subject, engine="replay")
    train, val = own["train"].first, own["val"].first
    trained = draws.sample[draws.stream == "train"]
    assert train.times.tolist() == np.bincount(np.bincount(trained, minlength=100)).tolist()
    last_scored = set(draws.sample[(draws.stream == "val") & (draws.epoch == 1)].tolist())
    leak = overlap(val, [train])
    assert set(np.flatnonzero(leak.samples).tolist()) == last_scored & set(trained.tolist())
    assert (leak.scored, leak.epoch) == (len(last_scored), 1)
    shared, readers = train.epochs.worker_overlap, defaultdict(list)
    for at in np.flatnonzero((draws.stream == "train") & (draws.epoch == shared.epoch)):
        readers[draws.sample[at]].append(draws.worker[at])
    assert list(zip(shared.samples, shared.first, shared.second, strict=True)) == [
        (sample, *workers[:2]) for sample, workers in sorted(readers.items()) if len(workers) > 1
    ]


def test_a_finished_tally_is_freed_without_the_garbage_collector():
    trace = Simulation(one_subject(recipe("batch: 10"), {})[0].plan, "replay")
    tally = weakref.ref(Tally(trace.header, trace.populations(0)))
    assert tally() is None
