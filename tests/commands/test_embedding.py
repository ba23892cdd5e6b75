import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import pipeline_viz as pv
from pipeline_viz.workflows.embed.markdown import Document
from tests.helpers import cli

RECIPE = "description: <script> $x$ [red]\nsource: {size: 60}\nops: [shuffle: 20, batch: 6]\n"
MARKER = "<!-- pipeline-viz figure mine.yaml --trials 1 -->"
CLOSE = "<!-- /pipeline-viz -->"


@pytest.fixture
def page(tmp_path):
    (tmp_path / "mine.yaml").write_text(RECIPE)
    return tmp_path / "page.md"


def test_a_changed_recipe_fails_the_check_and_docs_mends_it(page):
    page.write_text(f"# Title\n\n{MARKER}\n\n<!-- pipeline-viz metrics mine.yaml case2 -->\n")

    def status(*flags):
        return cli("docs", "page.md", *flags, cwd=page.parent).returncode

    assert [status("--check"), status(), status("--check")] == [1, 0, 0]
    assert cli("docs", "page.md", cwd=page.parent).stdout == ""
    assert "| draws | 60 | 200 |" in page.read_text()
    (page.parent / "mine.yaml").write_text(f"# only a comment\n{RECIPE}")
    assert status("--check") == 0
    (page.parent / "mine.yaml").write_text(RECIPE.replace("20", "21"))
    stale = cli("docs", "page.md", "--check", cwd=page.parent)
    assert stale.returncode == 1
    assert stale.stdout.startswith("page.md:3: figures/mine_footprint_")
    assert [status(), status("--check")] == [0, 0]


def test_nothing_outside_the_blocks_changes(page):
    fenced = f"```\n{MARKER}\n```\n\n    {MARKER}\n\n`{MARKER}`\n\n"
    fenced += "~~~~ md\n```\n<!-- pipeline-viz oops -->\n~~~~\n"
    before, after = f"\ufeffmixed  \r\nends\n\n{fenced}\n- item\r\n\r\n  {MARKER}\r\n", "\r\nno end of line"
    page.write_bytes((before + after).encode())
    figure, _ = Document(page).update()
    text = page.read_bytes().decode()
    assert text.startswith(before)
    assert text.endswith(after)
    blank, image, _, closing, _ = text[len(before) : -len(after)].split("\r\n")
    assert (blank, closing) == ("", f"  {CLOSE}")
    assert image.startswith("  ![Which of 60 samples each step of mine drew")
    assert image.endswith(f"](figures/{figure.name})")
    assert Document(page).update() == []


def test_other_pixels_are_not_stale_but_other_data_is(page):
    (page.parent / "mine.yaml").write_text(RECIPE.replace("size: 60", "npy: labels.npy"))
    np.save(page.parent / "labels.npy", np.arange(60) % 2)
    page.write_text(MARKER)
    figure, _ = Document(page).update()
    metadata = PngImagePlugin.PngInfo()
    with Image.open(figure) as drawn:
        metadata.add_text("Comment", drawn.text["Comment"])
    Image.new("RGB", (5, 5)).save(figure, pnginfo=metadata)
    assert Document(page).staleness() == []
    np.save(page.parent / "labels.npy", np.arange(60) // 30)
    assert "no longer matches" in Document(page).staleness()[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- pipeline-viz figur case3 -->", "page.md:3: unknown request 'figur'; did you mean 'figure'"),
        ("<!-- pipeline-viz figure case3 --sise 5 -->", "did you mean 'size'"),
        ("<!-- pipeline-viz figure case3 --kind classes -->", "page.md:3: case3 has no labels"),
        ("<!-- pipeline-viz figure case3\n-->", "a marker stands alone on one line"),
        (f"{CLOSE}\n{CLOSE}", "this closing marker has no opening one"),
        (f"<!-- pipeline-viz figure case3 -->\n\nMy own words.\n\n{CLOSE}", "holds text that would be lost"),
    ],
)
def test_a_bad_marker_is_placed_and_nothing_is_written(page, text, message):
    page.write_text(original := f"{MARKER}\n\n{text}\n")
    with pytest.raises(pv.InputError, match=message):
        Document(page).update()
    assert page.read_text() == original
    assert not (page.parent / "figures").exists()


def test_a_real_sphinx_build_follows_the_recipe(page):
    folder = page.parent
    (folder / "conf.py").write_text("extensions = ['pipeline_viz.sphinx']")
    directives = ".. pipeline-viz:: figure mine.yaml --theme dark\n\n.. pipeline-viz:: metrics mine.yaml\n"
    (folder / "index.rst").write_text(f"Title\n=====\n\n{directives}")

    def build():
        return subprocess.run(
            [sys.executable, "-m", "sphinx", "-W", ".", "_build"], cwd=folder, capture_output=True, text=True
        )

    for size in (60, 66):
        (folder / "mine.yaml").write_text(RECIPE.replace("60", str(size)))
        assert (done := build()).returncode == 0, done.stderr
        html = (folder / "_build/index.html").read_text()
        assert f'alt="Which of {size} samples' in html
        assert f"<p>{size}</p>" in html
        (image,) = (folder / "_build/_images").iterdir()
        assert f"size: {size}" in cli("show", image, cwd=folder).stdout
    (folder / "mine.yaml").write_text("source: {size: 0}")
    assert "mine.yaml:1:16: source: size must be at least 1" in build().stderr
