"""Runs every example in the README and the manual, page by page, in an empty folder."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pipeline_viz as pv
from pipeline_viz.workflows.prepare import plan_of
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    if "import torch" in page.read_text() and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    variables = {"__name__": "example"}
    for file, language, body in BLOCK.findall(page.read_text()):
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(body)
        elif language == "python":
            exec(compile(body, str(page), "exec"), variables)
        elif language == "yaml" and re.search("^source:", body, re.MULTILINE):
            plan_of(pv.from_yaml(body))
        elif language == "console":
            for entry in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                command, _, shown = entry.partition("\n")
                done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=600)
                found_something = done.returncode == 1 and "check" in command and shown
                assert done.returncode == 0 or found_something, f"{command}\n{done.stderr}"
                assert "Traceback" not in done.stderr
                printed = (done.stdout + done.stderr).splitlines()
                assert [line for line in shown.splitlines() if line != "…" and line not in printed] == [], (
                    printed
                )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
