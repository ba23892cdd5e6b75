import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline_viz as pv
from pipeline_viz.engines import driver
from pipeline_viz.engines.replay import in_bulk, stages, weights
from pipeline_viz.model import OPS
from pipeline_viz.plan import memory
from pipeline_viz.recipe import library
from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.support import compiled
from tests.engines.agreement import compare_engines, everything, simulate
from tests.generated import random_recipe
from tests.helpers import recipe

GENERATED = [random_recipe(random.Random(seed)) for seed in range(20_000, 20_080)]


def test_the_engines_agree_on_generated_recipes_that_use_every_op():
    outcomes = {text: compare_engines(text) for text in GENERATED}
    assert [text for text, outcome in outcomes.items() if outcome == "differ"] == []
    equal = [pv.from_yaml(text) for text, outcome in outcomes.items() if outcome == "equal"]
    assert {op.name for each in equal for op in each.pipeline.all_ops()} == set(OPS)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_engines_agree_on_the_examples_of_the_rules(rule):
    assert {compare_engines(pv.load(rule.name).text), compare_engines(rule.fixed)} <= {
        "equal",
        "race, yet equal",
    }


def test_the_engines_agree_on_a_mix_of_classes_that_begin_far_into_the_source(monkeypatch):
    monkeypatch.setattr(stages, "_STRETCH", 16)
    branches = ", ".join(f"c{label}: [filter: [{label}], take: 40, batch: 3, repeat]" for label in range(3))
    mix = f"sample_from_datasets: {{datasets: {{{branches}}}, weights: [1, 2, 3], seed: 1}}"
    assert compare_engines(f"source: {{size: 150, classes: [70, 30, 50]}}\nops: [{mix}, take: 70]") == "equal"


@pytest.mark.parametrize("name", library.available())
def test_the_engines_agree_on_the_bundled_recipes(name):
    size = min(pv.load(name).pipeline.source.size, 12_000)
    real, replayed = (pv.trace(name, engine=engine, size=size) for engine in ("tensorflow", "replay"))
    assert np.array_equal(real.sample, replayed.sample)
    assert np.array_equal(real.step, replayed.step)


@settings(max_examples=60)
@given(st.randoms(use_true_random=True), st.integers(1, 9))
def test_the_size_of_a_chunk_changes_no_draw(rng, chunk):
    text = random_recipe(rng)

    def draws():
        try:
            return pv.trace(pv.from_yaml(text), engine="replay").sample.tolist()
        except pv.InputError as error:
            return error.cause

    expected = draws()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(driver, "CHUNK_DRAWS", chunk)
        assert draws() == expected


def test_compiled_kernels_equal_their_interpreted_selves(monkeypatch):
    mix = "sample_from_datasets: {datasets: {a: [take: 900], b: [skip: 900]}, seed: 2147483000}"
    ops = f"list_files, interleave: 3, {mix}, shard, shuffle: 90, batch: 7"
    rest = f"workers: 2\nloop: {{epochs: 2}}\nignore: [{', '.join(RULES)}]"
    subject = recipe(ops, "size: 1500, classes: 7, files: 5", rest)
    draws, metrics = [], []
    for threshold in (0, 10**15):
        monkeypatch.setattr(compiled, "_INTERPRETED_TURNS", threshold)
        draws.append(everything(simulate(subject.text, "replay")))
        metrics.append(
            {name: each.value for name, each in pv.check(subject, trials=1).streams["train"].metrics.items()}
        )
    assert draws[0] == draws[1]
    assert metrics[0] == pytest.approx(metrics[1])


@pytest.mark.skipif(not weights.IS_X86, reason="replay refuses many weights here")
@pytest.mark.parametrize("count", [8, 13, 100])
def test_many_weights_are_rounded_as_tensorflow_rounds_them(count):
    import tensorflow as tf

    rng = random.Random(count)
    for _ in range(200):
        chosen = tuple(rng.choice([rng.random(), rng.randint(1, 10**6), 1 / count]) for _ in range(count))
        assert weights.logits(chosen) == tuple(tf.math.log(tf.constant(chosen, tf.float32)).numpy().tolist())
    branches = ", ".join(f"b{n}: [shard: {{num_shards: {count}, index: {n}}}]" for n in range(count))
    ops = f"sample_from_datasets: {{datasets: {{{branches}}}, weights: {list(range(1, count + 1))}}}"
    assert compare_engines(recipe(ops, "size: 2000").text) == "equal"


@pytest.mark.parametrize("seeding", ["", "global_seed: 3"])
@pytest.mark.parametrize(
    "inside", ["shuffle: 4", "map, shuffle: {buffer_size: 3, seed: 5}, cache, shuffle: 9"]
)
def test_many_small_files_are_drawn_as_tensorflow_draws_them(inside, seeding):
    ops = f"list_files, interleave: {{cycle_length: 7, block_length: 2, ops: [{inside}]}}, batch: 50"
    assert (
        compare_engines(recipe(ops, "size: 3000, files: 700", f"loop: {{epochs: 2}}\n{seeding}").text)
        == "equal"
    )


@pytest.mark.parametrize("iterator", ["fresh", "keras"])
@pytest.mark.parametrize(
    "ops",
    [
        "shuffle: 23, batch: 5",
        "map, cache, shuffle: {buffer_size: 4, seed: 1}, batch: {batch_size: 5, drop_remainder: true}",
        "shuffle: {buffer_size: 99, reshuffle_each_iteration: false}, batch: 50",
    ],
)
def test_many_short_epochs_are_drawn_as_tensorflow_draws_them(ops, iterator):
    text = recipe(ops, "size: 23", f"loop: {{epochs: 51, iterator: {iterator}}}").text
    assert in_bulk.has_short_epochs(simulate(text, "replay").plan)
    assert compare_engines(text) == "equal"


@pytest.mark.parametrize(
    ("ops", "named"),
    [
        ("shuffle: 40, prefetch: 0, repeat: 2", "prefetch"),
        (
            "list_files, interleave: {cycle_length: 1, ops: [shuffle: 2, zip: {a: [], b: [repeat: 2]}]}",
            "repeat",
        ),
        (
            "list_files, interleave: "
            "{cycle_length: 1, ops: [shuffle: 2, concatenate: {a: [], b: [repeat: 2]}]}",
            "repeat",
        ),
    ],
)
def test_replay_refuses_what_it_cannot_match_and_auto_falls_back(ops, named):
    hard = recipe(ops, "size: 40, files: 2", "ignore: [weak-shuffle, frozen-order]")
    with pytest.raises(pv.InputError, match=f"replay cannot match (a )?{named}"):
        pv.trace(hard, engine="replay")
    assert pv.check(hard, trials=1).engine == "tensorflow"


def test_auto_keeps_tensorflow_for_small_pictures_only():
    assert pv.run("case2").engine == "tensorflow"
    assert pv.run("case2", size=100_000, batch_size=100).engine == "replay"
    assert pv.check("case2").engine == "replay"


def test_a_job_that_cannot_fit_in_memory_is_refused_at_its_line():
    with pytest.raises(pv.InputError, match=r"recipe:2:7: this needs about [\d,.]+ GB"):
        pv.trace(recipe("shuffle: 100%", "size: 1e9", "workers: 30"), engine="tensorflow")


def test_batches_are_delivered_to_another_device_and_its_settings_are_left_alone():
    script = """
import tensorflow as tf, pipeline_viz as pv
from pipeline_viz.engines.tensorflow.startup import grow_on_demand
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
grow_on_demand([cpu])  # TensorFlow refuses memory growth on a configured device
far, near = pv.trace("case3", device="cpu:1"), pv.trace("case3", engine="replay")
print(far.engine, far.device, far.sample.tolist() == near.sample.tolist())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["tensorflow", "cpu:1", "True"], done.stderr


def test_the_estimate_of_memory_covers_what_many_streams_were_seen_to_take(monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 3.14e9)  # the measured peak of such a job
    streams = ", ".join(f"s{number}: [batch: 256]" for number in range(60))
    with pytest.raises(pv.InputError, match=r"this needs about 3\.3 GB"):
        pv.run(recipe("", "size: 1e6", f"streams: {{{streams}}}"), trials=4)
