import random

import numpy as np
import pytest

import pipeline_viz as pv
from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.rules.explain import markdown_page
from tests.helpers import BASIC, ROOT, recipe, rules
from tests.rules.sound import sound_recipe

FROZEN = "shuffle: {buffer_size: 100%, seed: 1, reshuffle_each_iteration: false}"
SEEDED = "shuffle: {buffer_size: 100%, seed: 1}"
SPLIT = "streams: {train: [take: 160, shuffle: 160, batch: 10], val: [skip: 160, batch: 10]}"
TRAIN = "shuffle: 200, batch: 10"
MIX = "sample_from_datasets: {datasets: {a: [take: 180, shuffle: 180], b: [skip: 180, shuffle: 20]}}"
EPOCHS = "loop: {epochs: 3}"
BY_FILE = "list_files: {shuffle: false}, shard, interleave: 2"

# Each has one cause: the rule, the ops, what else the source has, and the rest of the recipe.
FAULTS = [
    ("train-eval-leak", "shuffle: 200", "", SPLIT),
    ("train-eval-leak", "shuffle: 10", "", SPLIT),
    ("train-eval-leak", "list_files, interleave: 1", "files: 10", SPLIT),
    ("train-eval-leak", "", "", SPLIT.replace("skip: 160", "skip: 150")),
    ("train-eval-leak", "", "", SPLIT.replace("skip: 160", "take: 40")),
    ("train-eval-leak", "", "", f"streams: {{train: [{TRAIN}], test: [batch: 10]}}"),
    (
        "train-eval-leak",
        FROZEN.replace("seed: 1", "seed: 1 + epoch"),
        "",
        SPLIT + "\nloop: {iterator: rebuild}",
    ),
    (
        "train-eval-leak",
        MIX.replace("180", "100").replace(", shuffle: 100", "").replace(", shuffle: 20", ""),
        "",
        SPLIT.replace("160", "100"),
    ),
    ("misaligned-zip", "zip: {image: [shuffle: 200], label: []}, batch: 10", "", ""),
    ("misaligned-zip", "zip: {image: [shuffle: 200], label: [shuffle: 200]}, batch: 10", "", ""),
    ("misaligned-zip", f"zip: {{image: [], label: [skip: 1]}}, {TRAIN}", "", ""),
    ("uneven-steps", f"{BY_FILE}, {TRAIN}", "files: 10", "workers: 4"),
    ("uneven-steps", "shard, shuffle: 200, batch: 11", "", "workers: 3"),
    ("worker-overlap", TRAIN, "", "workers: 2"),
    ("worker-overlap", f"list_files, shard, interleave: 2, {TRAIN}", "files: 20", "workers: 4"),
    ("worker-overlap", f"shard: {{num_shards: 2, index: 0}}, {TRAIN}", "", "workers: 2"),
    ("worker-overlap", f"shard: 4, {TRAIN}", "", "workers: 2"),
    (
        "worker-overlap",
        "shuffle: {buffer_size: 200, seed: 3 + worker}, shard, repeat, batch: 10",
        "",
        "workers: 2",
    ),
    ("moving-subset", "shuffle: 200, take: 20, repeat: 10, batch: 5", "", ""),
    ("moving-subset", "shuffle: 200, skip: 100, batch: 5", "", ""),
    ("moving-subset", "shuffle: 200, batch: 5, take: 4", "", EPOCHS),
    ("missing-class", "", "classes: 5", SPLIT),
    ("missing-class", "take: 50, shuffle: 50, batch: 5", "classes: 4", ""),
    ("runs-dry", TRAIN, "", "loop: {steps_per_epoch: 30}"),
    ("runs-dry", TRAIN, "", "loop: {epochs: 2, iterator: continue}"),
    ("runs-dry", f"{MIX}, batch: 10", "", ""),
    ("runs-dry", "shuffle: 200, batch: {batch_size: 256, drop_remainder: true}", "", ""),
    ("never-seen", "shuffle: 20, repeat, batch: 10", "", "loop: {epochs: 10, steps_per_epoch: 4}"),
    ("never-seen", "shuffle: 150, repeat, batch: 10", "", "loop: {epochs: 10, steps_per_epoch: 2}"),
    ("never-seen", f"{SEEDED}, batch: 10", "", "loop: {epochs: 4, steps_per_epoch: 10, iterator: rebuild}"),
    ("frozen-order", f"{TRAIN}, cache, repeat: 2", "", ""),
    ("frozen-order", f"{FROZEN}, batch: 10", "", ""),
    ("frozen-order", f"{SEEDED}, batch: 10", "", "loop: {epochs: 2, iterator: rebuild}"),
    ("frozen-order", f"{SEEDED}, repeat: 2, batch: 10", "", "loop: {epochs: 2, iterator: rebuild}"),
    ("frozen-batches", "batch: 10, shuffle: 20", "", ""),
    ("frozen-batches", f"{TRAIN}, cache, shuffle: 20", "", EPOCHS),
    ("frozen-batches", "batch: 10, repeat: 3, shuffle: 20", "", ""),
    ("frozen-batches", f"{FROZEN}, shuffle: 2, batch: 20", "", EPOCHS),
    ("frozen-augmentation", f"map: {{random: true}}, map, cache, {TRAIN}", "", ""),
    (
        "frozen-augmentation",
        "map: {random: true}, cache, shuffle: 200, repeat: 2, batch: 10",
        "",
        "loop: {iterator: rebuild}",
    ),
    ("weak-shuffle", "batch: 10", "", ""),
    ("weak-shuffle", "shuffle: 1, batch: 10", "", ""),
    ("weak-shuffle", "shuffle: 4, batch: 32", "classes: 10", EPOCHS),
    ("weak-shuffle", "list_files, interleave: 1, shuffle: 10, batch: 10", "files: 5", ""),
    ("weak-shuffle", "list_files, interleave: 8, batch: 4", "files: 40", ""),
    (
        "weak-shuffle",
        "concatenate: {a: [take: 100, shuffle: 100], b: [skip: 100, shuffle: 100]}, batch: 10",
        "",
        "",
    ),
    ("miscounted-eval", "", "", "streams: {val: [batch: {batch_size: 32, drop_remainder: true}]}"),
    ("miscounted-eval", "", "", "streams: {val: [repeat, batch: 32]}"),
    ("shuffled-eval", "", "", f"streams: {{test: [{TRAIN}]}}"),
    (
        "shuffled-eval",
        "list_files: {shuffle: false}, interleave: 2",
        "files: 4",
        "streams: {test: [batch: 10]}",
    ),
    ("blurred-epochs", f"repeat: 3, {TRAIN}", "", ""),
]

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


def assert_proved(result):
    for finding in result.findings:
        after = pv.check(pv.from_yaml(finding.fix.recipe), seed=77)
        assert finding.rule not in rules(after)
        assert {each.rule for each in after.findings if each.severity != "note"} <= set(rules(result))
        assert finding.fix.before != finding.fix.after


@pytest.mark.parametrize(("rule", "ops", "source", "rest"), FAULTS)
def test_a_cause_gets_one_finding_and_a_fix_that_holds_on_another_seed(rule, ops, source, rest):
    result = pv.check(recipe(ops, f"size: 200, {source}", rest))
    assert rules(result) == [rule]
    assert_proved(result)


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
    for seed in range(150):
        pv.assert_sound(pv.from_yaml(sound_recipe(random.Random(seed), largest=5000)), seed=seed)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_examples_show_their_rule(rule):
    broken = pv.check(pv.from_yaml(rule.broken))
    assert rules(broken) == [rule.name]
    assert_proved(broken)
    assert set(rules(pv.check(pv.from_yaml(rule.fixed)))) <= {"shuffled-eval"} - {rule.name}


def test_the_rules_page_comes_from_the_rules():
    assert (ROOT / "docs/rules.md").read_text() == markdown_page() + "\n"


@pytest.mark.parametrize("seed", range(3))
def test_the_nine_basic_recipes(seed):
    weak, blurred = [("weak-shuffle", 5)], [("blurred-epochs", 6)]
    expected = [[("blurred-epochs", 7)], blurred, [], weak, weak, weak, [], [("frozen-batches", 6)], []]
    assert [
        [(each.rule, each.line) for each in pv.check(name, seed=seed).findings] for name in BASIC
    ] == expected


def test_a_leak_is_measured_and_the_split_stays_random():
    streams = "streams: {train: [take: 80, batch: 10], val: [skip: 80, batch: 10]}\nloop: {epochs: 5}"
    (finding,) = pv.check(recipe(SEEDED, rest=streams)).findings
    assert finding.message.startswith("20 of 20 val samples are also trained on.")
    assert (finding.severity, finding.line, finding.fix.before, finding.fix.after) == ("error", 2, 20, 0)
    assert "reshuffle_each_iteration: false" in finding.fix.recipe


def test_looking_further_is_said_and_invents_no_second_epoch():
    (finding,) = pv.check(recipe(f"{FROZEN}, batch: 10")).findings
    assert "the loop has 1" in finding.message
    assert rules(pv.check(recipe("batch: 10"))) == ["weak-shuffle"]
    assert rules(pv.check(recipe("batch: 10", rest=EPOCHS))) == ["frozen-order", "weak-shuffle"]


def test_worst_first_and_ignore():
    ops = "zip: {a: [], b: [skip: 1]}, map: {random: true}, cache, repeat: 2, shuffle: 100, batch: 10"
    assert rules(pv.check(recipe(ops))) == ["misaligned-zip", "frozen-augmentation", "blurred-epochs"]
    assert rules(pv.check(recipe(ops, rest="ignore: [frozen-augmentation, misaligned-zip]"))) == [
        "blurred-epochs"
    ]


def test_more_open_files_come_before_a_larger_buffer():
    ops = "list_files, interleave: 4, shuffle: 2000, batch: 64"
    (finding,) = pv.check(recipe(ops, "size: 200000, classes: 200, files: 200")).findings
    assert finding.fix.summary == "set cycle_length: 200 on interleave"


def test_where_no_edit_works_none_is_offered():
    (finding,) = pv.check(recipe("", rest="streams: {val: [concatenate: {a: [], b: [take: 5]}]}")).findings
    assert (finding.rule, finding.fix) == ("miscounted-eval", None)
    assert finding.no_fix.startswith("No edit")


def test_the_assertion_prints_the_findings():
    with pytest.raises(AssertionError, match=r"case3(.yaml)?:5: weak-shuffle .*\n  fix: set buffer_size"):
        pv.assert_sound("case3")
    pv.assert_sound("case3", fail_on="error")
    pv.assert_sound("case3", ignore=["weak-shuffle"])
    with pytest.raises(AssertionError, match="blurred-epochs"):
        pv.assert_sound("ours", fail_on="note")


def test_a_fix_proved_on_a_shorter_run_says_so():
    (finding,) = pv.check(recipe("shuffle: 1000, repeat: 100, batch: 100", "size: 50000")).findings
    assert finding.fix.measure.endswith("(run cut to 3 passes)")
