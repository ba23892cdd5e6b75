"""Figures as files: the same bytes every time, and metadata that reads back."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from pipeline_viz.render.image import FORMATS, read_metadata
from pipeline_viz.support.errors import InputError

METADATA = {
    "recipe": 'description: "(数据) <b> & 50% \\ ; 😀"\r\nops:\n\t- map\x00\n' * 50,
    "seed": "0",
    "é": "",
}
WRITE = f"""
import sys
from pathlib import Path
from pipeline_viz.analysis.grids.builder import Zoom
from pipeline_viz.recipe import library
from pipeline_viz.render.figures.draw import draw_run
from pipeline_viz.render.image import FORMATS, encode
from pipeline_viz.workflows.evaluate import evaluate
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.prepare import plan_of

evaluation = evaluate(plan_of(library.load("case3")), Options(engine="replay", trials=1), zoom=Zoom())
figure = draw_run(evaluation)["cumulative"]
for format in FORMATS:
    Path(sys.argv[1], "figure." + format).write_bytes(encode(figure, format, {METADATA!a}))
assert not {{"matplotlib.pyplot", "seaborn"}} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The same figure from two processes that disagree about the date and about hashes."""
    made = [tmp_path_factory.mktemp("figures") for _ in range(2)]
    for number, folder in enumerate(made):
        settings = {"PYTHONHASHSEED": str(number), "SOURCE_DATE_EPOCH": str(10**9 * number)}
        subprocess.run([sys.executable, "-c", WRITE, folder], check=True, env=os.environ | settings)
    return made


@pytest.mark.parametrize("format", FORMATS)
def test_the_bytes_repeat_and_the_metadata_reads_back(folders, format):
    first, second = (folder / f"figure.{format}" for folder in folders)
    assert first.read_bytes() == second.read_bytes()
    assert read_metadata(first) == METADATA


def test_other_readers_accept_the_files(folders):
    with Image.open(folders[0] / "figure.png") as picture:
        assert (picture.width, picture.info["Software"]) == (1530, "pipeline-viz")
    assert ElementTree.parse(folders[0] / "figure.svg").getroot().get("width") == "765pt"


def test_a_file_that_is_not_ours_is_refused(folders, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "other.png")
    (tmp_path / "empty.png").touch()
    (tmp_path / "damaged.svg").write_bytes((folders[0] / "figure.svg").read_bytes().replace(b"%7D;", b";"))
    causes = {
        "other.png": "did not write",
        "empty.png": "not a PNG",
        "damaged.svg": "damaged",
        "no.pdf": "read",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_metadata(tmp_path / name)


def test_metadata_alt_text_and_the_report_need_no_matplotlib():
    code = "import sys; from pipeline_viz.render import alt_text, image, report\n"
    code += "sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
