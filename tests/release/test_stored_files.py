"""What users stored with an earlier release still opens, whole."""

import csv

import pipeline_viz as pv
from pipeline_viz.workflows.embed.markdown import Document
from pipeline_viz.workflows.made_from import read_made_from
from tests.helpers import ROOT

STORED = ROOT / "tests/stored"


def test_a_stored_recipe_draws_its_stored_trace():
    with (STORED / "trace.csv").open() as file:
        rows = list(csv.DictReader(file))
    draws = pv.trace(STORED / "recipe.yaml", engine="replay", seed=2)
    assert {name: list(map(str, getattr(draws, name))) for name in rows[0]} == {
        name: [row[name] for row in rows] for name in rows[0]
    }


def test_a_stored_trace_opens():
    assert {name: each.draws for name, each in pv.check(STORED / "trace.csv").streams.items()} == {
        "train": 48,
        "val": 48,
    }


def test_a_stored_marker_still_means_its_stored_figure():
    (block,) = Document(STORED / "page.md").blocks
    figure = block.request.path(STORED)
    assert block.request.staleness(figure) is None
    assert read_made_from(figure).recipes == [("recipe", (STORED / "recipe.yaml").read_text())]
