"""How a script is run: its files, its failures, its patches and its process."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pipeline_viz as pv
from pipeline_viz.support.notebook import as_python
from pipeline_viz.watch.process.preload import Preload, leading_imports
from pipeline_viz.workflows.mend import mend
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.scripts import recipes_of_script, watch_script
from tests.helpers import cli, records
from tests.scripts.writing import KERAS, alarms, line_of, notes, readings, watch, write

LEAK = """
everything = (
    slices(0, 240)  # größe
    .shuffle(240, seed=1)
)
model.fit(everything.take(200).batch(10), validation_data=everything.skip(200).batch(10), epochs=3)
"""


def test_the_command_prints_findings_only_and_passes_arguments():
    write("import sys\nprint('noise')\nassert sys.argv[1:] == ['--json', '7']\n" + LEAK)
    done = cli("check", "train.py", "--json", "--", "--json", "7", cwd=".")
    (record,) = records(done)
    finding = record["findings"][0]
    assert done.returncode == 1
    assert (finding["rule"], finding["basis"]) == ("train-eval-leak", "exact")
    assert (finding["path"], finding["line"]) == ("train.py", line_of(".shuffle(240"))
    assert "reshuffle_each_iteration=False" in finding["fix"]["patch"]
    assert sorted(path.name for path in Path().iterdir()) == ["train.py"]


def test_a_fault_in_another_module_is_named_and_mended_there():
    Path("helpers").mkdir()
    write("def prepare(data):\n    return data.shuffle(200).batch(10).cache()\n", "", "helpers/data.py")
    (subject,) = watch("from helpers.data import prepare\nmodel.fit(prepare(slices()), epochs=3)")
    finding = alarms(subject)["frozen-order"]
    assert (finding.path, finding.line) == ("helpers/data.py", 2)
    left, fixed = mend(subject, Options())
    assert ([each.rule for each in fixed], left.findings) == (["frozen-order"], ())
    assert "data.cache().shuffle(200).batch(10)" in Path("helpers/data.py").read_text()


def test_one_patch_mends_all_the_models_that_share_a_line():
    subjects = watch("for fold in range(2):\n    new_model().fit(train.cache(), epochs=3)")
    results = [mend(subject.script.as_written(), Options()) for subject in subjects]
    assert [subject.name for subject in subjects] == ["train-model-1", "train-model-2"]
    assert [(len(fixed), left.findings) for left, fixed in results] == [(1, ()), (0, ())]


def test_a_notebook_is_run_cell_by_cell():
    cells = [
        ("markdown", "# Title"),
        ("code", "%matplotlib inline\n!touch made\n" + KERAS),
        ("code", "%%time" + LEAK),
    ]
    cells = [{"cell_type": kind, "source": text.splitlines(keepends=True)} for kind, text in cells]
    Path("train.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}, indent=1))
    (subject,) = watch_script(Path("train.ipynb"), Options())
    finding = alarms(subject, fixes=True)["train-eval-leak"]
    assert (finding.path, finding.cell, finding.line) == ("train.ipynb", 3, 4)
    assert "reshuffle_each_iteration=False" in finding.fix.patch
    assert "shell commands (1) were not run" in notes(subject)
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("!pip install \\\n  a\nb = 1", "pass\n\nb = 1"),
        ("if a:\n    %load_ext b\n    c?", "if a:\n    pass\n    pass"),
        ("%time h = fit()", "if 1: h = fit()"),
        ("names = !ls", "names = []"),
        ("%%bash\nls -l", "\n"),
        ("a = (b\n     % c)\ns = '''\n!d\n'''", "a = (b\n     % c)\ns = '''\n!d\n'''"),
        ("try:\n    %tensorflow_version 2.x\nexcept E:\n    pass", "try:\n    pass\nexcept E:\n    pass"),
        ("cd = 1\nls += 1\npip install a", "cd = 1\nls += 1\npass"),
    ],
)
def test_magics_make_way_without_moving_a_line(cell, python):
    assert as_python(cell) == python


def test_only_the_leading_imports_are_done_ahead():
    def preload(text):
        return leading_imports(Path("train.py"), text.encode())

    settled = "import os\nos.environ['KERAS_BACKEND'] = 'torch'\nimport keras"
    assert preload(settled) == Preload(("keras",), (("KERAS_BACKEND", "torch"),))
    assert preload("import os\nos.environ['KERAS_BACKEND'] = pick()\nimport keras") == Preload()
    Path("settings.py").touch()
    assert preload("import settings\nimport keras") == Preload()


@pytest.mark.parametrize(
    ("body", "cause", "shown"),
    [
        (
            "print('loading')\n{}['key']",
            r":30: the script failed with KeyError \('key'\) before it",
            "{}['key']",
        ),
        ("def f(:", ":29: the script failed with SyntaxError", "def f(:"),
        ("import argparse\nargparse.ArgumentParser().error('no data')", "exited with status 2", "no data"),
        ("input()", ":29: the watch ended here, since it would wait for input", ""),
        ("model.evaluate(val)", "nothing was seen to train", ""),
        ("for i in range(9):\n    step(x[i::9], y[i::9])", "come from no dataset", ""),
        ("import os\nos._exit(3)", "ended with status 3", ""),
    ],
)
def test_a_script_that_is_not_seen_to_train_is_an_error(body, cause, shown):
    with pytest.raises(pv.InputError, match=cause) as raised:
        watch(body)
    details = "\n".join(getattr(raised.value, "__notes__", ()))
    assert shown in details
    assert "pipeline_viz" not in details


def test_a_script_that_fails_after_training_keeps_its_findings_and_its_files():
    Path("model.keras").write_text("a week of training")
    (subject,) = watch(
        LEAK + "model.save('model.keras')\nopen('new.txt', 'w')\nassert model.evaluate(val)[1] > 0.9"
    )
    assert "train-eval-leak" in alarms(subject)
    assert f"train.py:{line_of('> 0.9')}: the script failed with AssertionError" in notes(subject)
    assert sorted(path.name for path in Path().iterdir()) == ["model.keras", "train.py"]
    assert Path("model.keras").read_text() == "a week of training"


def test_a_model_that_may_train_on_what_a_cut_loop_gathered_is_not_judged():
    (subject,) = watch("""
        import time
        model.fit(train, epochs=2)
        features = []
        for inputs, _ in val:
            features.append(model(inputs))
            time.sleep(0.3)
        features = np.concatenate(features)
        new_model().fit(features, y[: len(features)], validation_split=0.5)
    """)
    assert "this model was not judged" in notes(subject)


def test_the_epochs_are_not_known_if_the_script_fails_in_the_first():
    (subject,) = watch("for epoch in range(9):\n    model.fit(train)\n    1 / 0")
    assert readings(subject) == "train ? keras"


@pytest.mark.parametrize(("ending", "is_undecided"), [("1 / 0", True), ("break", False)])
def test_unshuffled_data_is_not_clean_while_its_passes_are_unknown(ending, is_undecided):
    write(f"for epoch in range(9):\n    model.fit(slices().batch(10))\n    {ending}")
    result = pv.check(*watch_script(Path("train.py"), Options()))
    assert not result.findings
    assert ("frozen-order" in result.not_checked) == is_undecided


def test_a_peek_uses_up_a_pass_as_in_a_real_run():
    (subject,) = watch("""
        tf.random.set_seed(3)
        ids = tf.data.Dataset.range(12).shuffle(12, seed=5)
        next(iter(ids))
        np.save("second.npy", list(tf.data.Dataset.range(12).shuffle(12, seed=5).repeat(2))[12:])
        model.fit(ids.batch(4))
    """)
    import numpy as np

    assert list(pv.trace(subject, engine="replay").sample) == list(np.load("second.npy"))


@pytest.mark.parametrize(("config", "option", "workers"), [(None, None, 2), (3, None, 3), (3, 4, 4)])
def test_a_cluster_is_stood_in_for(config, option, workers):
    cluster = {"cluster": {"worker": ["localhost:0"] * (config or 0)}, "task": {"type": "worker", "index": 0}}
    (subject,) = watch(
        f"""
        import os
        os.environ["TF_CONFIG"] = {json.dumps(cluster if config else {})!r}
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        assert strategy.num_replicas_in_sync == {workers}
        with strategy.scope():
            model = new_model()
        model.fit(slices(0, 240).shuffle(240).batch(24), epochs=2)
        """,
        workers=option,
    )
    assert subject.plan.pipeline.workers == workers
    assert ("2 are assumed" in notes(subject)) == (workers == 2)
    assert "worker-overlap" in alarms(subject)


def test_a_function_that_shards_for_each_worker_is_sound():
    (subject,) = watch("""
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        data = strategy.distribute_datasets_from_function(
            lambda c: slices().shard(c.num_input_pipelines, c.input_pipeline_id).shuffle(100).batch(10)
        )
        for epoch in range(3):
            for batch in data:
                step(*batch)
    """)
    assert (subject.plan.pipeline.workers, readings(subject), alarms(subject)) == (2, "train 3×all fresh", {})


@pytest.mark.parametrize(("skip", "resumable"), [("", True), (".skip(start * 5)", False)])
def test_initial_epoch_means_a_restart_unless_the_data_allows_for_it(skip, resumable):
    (subject,) = watch(f"""
        start = len([])
        data = slices().shuffle(200, seed=1).repeat().batch(10){skip}
        model.fit(data, epochs=8, steps_per_epoch=5, initial_epoch=start)
    """)
    assert subject.plan.pipeline.reader("train").resumable == resumable


def test_an_imported_script_is_a_recipe_with_the_same_finding():
    (recipe,) = recipes_of_script(write(LEAK), Options())
    assert "iterator: keras" in recipe.text
    assert pv.check(pv.from_yaml(recipe.text)).findings[0].rule == "train-eval-leak"


def test_ctrl_c_ends_the_script():
    write("import os, time\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\ntime.sleep(99)", start="")
    command = subprocess.Popen([sys.executable, "-m", "pipeline_viz", "check", "train.py"])
    script = int(_eventually(lambda: Path("pid").exists() and Path("pid").read_text()))
    command.send_signal(signal.SIGINT)
    assert command.wait(30) in (-signal.SIGINT, 130)
    assert _eventually(lambda: not _is_running(script))


def _eventually(ask):
    deadline = time.monotonic() + 60
    while not (answer := ask()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return answer


def _is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
