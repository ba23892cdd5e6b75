"""The HTML report, as a file."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline_viz.render.look import Look
from pipeline_viz.render.picture import NotDrawable, Picture
from pipeline_viz.render.report.card import Card, Plate
from pipeline_viz.results import Evaluation
from pipeline_viz.support.atomic import write_atomically
from pipeline_viz.workflows import pictures
from pipeline_viz.workflows.drawing import ALL, run_picture
from pipeline_viz.workflows.figures import figure_path

_MOST_FINDING_PICTURES = 16  # on one page, and never fewer than one for each card
_MOST_CARDS_WITH_STAGES = 3
_MOST_SAMPLES_IN_TILES, _MOST_STEPS_IN_TILES = 2000, 2000
_PLATE_DPI = 160
_FINDING_INCHES, _WIDE_INCHES = 3.6, 7  # a finding can be read on a phone as it is


def write_report(evaluations: Sequence[Evaluation], out: Path, look: Look, kinds: Sequence[str] = ()) -> Path:
    """`out` is a folder, or the page's own path. `kinds` are the pictures beside the plots."""
    from pipeline_viz.render.report.page import report_html

    if out.suffix.lower() != ".html":
        out = figure_path(out, ["report", *(each.name for each in evaluations)], "html")
    write_atomically(out, report_html(cards_of(evaluations, look, kinds), look).encode())
    return out


def cards_of(evaluations: Sequence[Evaluation], look: Look, kinds: Sequence[str] = ()) -> list[Card]:
    if ALL in kinds:
        kinds = "finding", "stages", "buffer"
    elif not kinds:
        kinds = ("finding", "stages") if len(evaluations) <= _MOST_CARDS_WITH_STAGES else ("finding",)
    findings = max(_MOST_FINDING_PICTURES // len(evaluations), 1) if "finding" in kinds else 0
    return [_card(each, Look(look.zoom, dpi=_PLATE_DPI, bare=True), kinds, findings) for each in evaluations]


def _card(evaluation: Evaluation, look: Look, kinds: Sequence[str], findings: int) -> Card:
    small, wide = replace(look, width=_FINDING_INCHES), replace(look, width=_WIDE_INCHES)
    of_findings = [
        _plate(partial(pictures.finding_picture, evaluation, exhibits=[each]), small)
        for each in evaluation.exhibits[:findings]
    ]
    others = {
        kind: plate
        for kind in ("stages", "buffer")
        if kind in kinds and (plate := _plate(partial(run_picture, kind, evaluation), wide))
    }
    held = {}
    if evaluation.grids and evaluation.header.facts.size <= _MOST_SAMPLES_IN_TILES:
        for name, grid in evaluation.grids[0].streams.items():
            steps = min(grid.steps.stop, _MOST_STEPS_IN_TILES)
            if not evaluation.grids[0].number and (states := pictures.buffer_states(evaluation, name, steps)):
                held[name] = states
    return Card(evaluation, dict(enumerate(of_findings)), others, held)


def _plate(picture_in: Callable[[Look], Picture], look: Look) -> Plate | None:
    with contextlib.suppress(NotDrawable):
        return Plate.of(*(picture_in(replace(look, theme=theme)) for theme in ("light", "dark")))
    return None
