import random
import re

import numpy as np
import pytest

import pipeline_viz as pv
from pipeline_viz.analysis.metrics import METRICS
from pipeline_viz.rules.explain import explanation, markdown_page
from tests.helpers import BASIC, ROOT, recipe, rules
from tests.rules.faulty import BY_FILE, EPOCHS, FROZEN, MIX, SEEDED, SPLIT, TRAIN
from tests.rules.sound import sound_recipe
from tests.rules.verdicts import diagnosed

SOUND = [
    ("filter: [1, 3], shuffle: 200, batch: 10", "classes: 5", EPOCHS),
    (f"take: 40, {TRAIN}", "", EPOCHS),
    (f"{SEEDED}, shard, batch: 10", "", f"workers: 4\n{EPOCHS}"),
    (
        f"{SEEDED}, repeat, shard, batch: 10",
        "",
        "workers: 4\nloop: {epochs: 3, steps_per_epoch: 12, iterator: continue}",
    ),
    (f"{BY_FILE}, {TRAIN}", "files: 4, classes: 4", "workers: 4"),
    ("shuffle: 200, batch: 32, take: 6", "", EPOCHS),
    ("shuffle: 200, batch: {batch_size: 32, drop_remainder: true}", "classes: 4", EPOCHS),
    (f"zip: {{image: [{SEEDED}], label: [{SEEDED}]}}, batch: 10", "", EPOCHS),
    (f"map: {{random: true}}, cache, {TRAIN}", "", "loop: {epochs: 3, iterator: rebuild}"),
    (f"{MIX.replace('}}', '}, weights: [0.9, 0.1]}')}, batch: 10", "classes: [180, 20]", ""),
    (f"{MIX.replace(']', ', repeat]')}, batch: 10", "classes: [180, 20]", "loop: {steps_per_epoch: 50}"),
]


@pytest.mark.parametrize(("ops", "source", "rest"), SOUND)
def test_unusual_but_sound_recipes_are_clean(ops, source, rest):
    assert rules(pv.check(recipe(ops, f"size: 200, {source}", rest))) == []


def test_a_rare_class_may_miss_a_slice_of_unsorted_data_by_chance(tmp_path):
    labels = np.arange(200) % 2
    labels[[3, 50, 71, 90, 120, 150]] = 2
    np.save(tmp_path / "labels.npy", labels)
    assert rules(pv.check(recipe("", f"npy: '{tmp_path / 'labels.npy'}'", SPLIT))) == []


def test_a_short_last_batch_may_be_narrow_by_chance():
    ops = "shard, shuffle: {buffer_size: 107, seed: 448 + epoch}, batch: 100"
    rest = "workers: 8\nglobal_seed: 244\nloop: {iterator: rebuild}"
    result = pv.check(recipe(ops, "size: 856", rest))
    assert result.streams["train"].metrics["batch_spread"].value < 0.7
    assert rules(result) == []


def test_generated_sound_recipes_raise_no_warning():
    for seed in range(100):
        text = sound_recipe(random.Random(seed), largest=2000)
        assert {each.severity for each in diagnosed(text, seed).reported} <= {"note"}, text


def test_the_rules_page_comes_from_the_rules():
    page = re.sub(r"!\[.*\n\n<!-- /pipeline-viz -->\n\n", "", (ROOT / "docs/rules.md").read_text())
    assert page == markdown_page() + "\n"


def test_metrics_are_explained_as_the_manual_defines_them():
    page = (ROOT / "docs/metrics.md").read_text()
    for stat, metric in METRICS.items():
        assert f"| `{stat}` | {metric.formula} | {metric.ideal_in_words} |" in page
        assert metric.formula in " ".join(explanation(stat.replace("_", "-")).split())
    with pytest.raises(pv.InputError, match="batch_spread"):
        explanation("batch_spred")


@pytest.mark.parametrize("seed", range(3))
def test_the_nine_basic_recipes(seed):
    weak, blurred = [("weak-shuffle", 5)], [("blurred-epochs", 6)]
    expected = [[("blurred-epochs", 7)], blurred, [], weak, weak, weak, [], [("frozen-batches", 6)], []]
    assert [
        [(each.rule, each.line) for each in pv.check(name, seed=seed).findings] for name in BASIC
    ] == expected


def test_a_leak_is_measured():
    streams = "streams: {train: [take: 80, batch: 10], val: [skip: 80, batch: 10]}\nloop: {epochs: 5}"
    (finding,) = pv.check(recipe(SEEDED, rest=streams)).findings
    assert finding.message.startswith("20 of 20 val samples are also trained on.")
    assert (finding.severity, finding.line) == ("error", 2)


def test_looking_further_is_said_and_invents_no_second_epoch():
    (finding,) = pv.check(recipe(f"{FROZEN}, batch: 10")).findings
    assert "the loop has 1" in finding.message
    assert rules(pv.check(recipe("batch: 10"))) == ["weak-shuffle"]
    assert rules(pv.check(recipe("batch: 10", rest=EPOCHS))) == ["weak-shuffle"]


def test_looking_further_adds_fewer_epochs_where_passes_are_tiny_and_nested():
    def epochs(ops):
        (stream,) = diagnosed(recipe(ops, "size: 2")).further.values()
        return stream.epochs.count

    assert epochs("shuffle: 2, repeat: 2") == 13
    assert epochs(", ".join(["shuffle: 2, zip: {a: [], b: []}"] * 6)) < 13


def test_the_branch_that_runs_dry_first_is_named():
    branches = ", ".join(f"c{label}: [filter: [{label}], shuffle: 100%]" for label in range(3))
    mix = f"sample_from_datasets: {{datasets: {{{branches}}}}}, batch: 50"
    (verdict,) = diagnosed(recipe(mix, "size: 3000, classes: [2400, 450, 150]")).reported
    assert verdict.message.startswith("The branch c2 ends")


def test_worst_first_and_ignore():
    ops = "zip: {a: [], b: [skip: 1]}, map: {random: true}, cache, repeat: 2, shuffle: 100, batch: 10"
    assert rules(pv.check(recipe(ops))) == ["misaligned-zip", "frozen-augmentation", "blurred-epochs"]
    assert rules(pv.check(recipe(ops, rest="ignore: [frozen-augmentation, misaligned-zip]"))) == [
        "blurred-epochs"
    ]


def test_the_assertion_prints_the_findings():
    with pytest.raises(AssertionError, match=r"case3(.yaml)?:5: weak-shuffle "):
        pv.assert_sound("case3")
    pv.assert_sound("case3", fail_on="error")
    pv.assert_sound("case3", ignore=["weak-shuffle"])
    with pytest.raises(AssertionError, match="blurred-epochs"):
        pv.assert_sound("ours", fail_on="note")


def test_the_option_to_ignore_does_what_the_recipes_key_does():
    ops, loop = "shuffle: {buffer_size: 10, reshuffle_each_iteration: false}, batch: 20", "loop: {epochs: 5}"
    by_key = pv.check(recipe(ops, "size: 1000, classes: 10", f"{loop}\nignore: [weak-shuffle]"))
    by_option = pv.check(recipe(ops, "size: 1000, classes: 10", loop), ignore=["weak-shuffle"])
    for result in (by_key, by_option):
        (finding,) = result.findings
        assert "{buffer_size: 10, reshuffle_each_iteration: true}" in finding.fix.recipe
    assert pv.sweep("case3", values=[1, 100], trials=1).smallest_clean == 100
    assert pv.sweep("case3", values=[1, 100], trials=1, ignore=["weak-shuffle"]).smallest_clean == 1


def test_a_fix_adds_no_fault_of_an_ignored_rule():
    streams = "streams: {train: [take: 800, batch: 20], val: [skip: 800, batch: 20]}"
    rest = f"{streams}\nloop: {{epochs: 5}}\nignore: [frozen-order]"
    (leak,) = pv.check(recipe("shuffle: 100%", "size: 1000, classes: 10", rest)).findings
    pv.assert_sound(pv.from_yaml(leak.fix.recipe.replace("ignore: [frozen-order]", "")))
