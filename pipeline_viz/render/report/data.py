"""The grids that the report's script draws, packed into a budget of bytes."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from pipeline_viz.analysis.grids.types import Bins, ClassMix, Runs, StreamGrid
from pipeline_viz.render.figures import scales
from pipeline_viz.render.phrases import short_numbers
from pipeline_viz.render.theme import THEMES
from pipeline_viz.results import Evaluation

_BUDGET = 4_000_000  # leaves a megabyte, of five, for the rest of the page
_RESOLUTIONS = ((300, 512), (150, 256), (100, 128), (50, 64), (25, 32), (8, 8))
_MAX_NAMED_CLASSES = 2000

_Trials = list[list[StreamGrid]]


def packed_grids(evaluations: Sequence[Evaluation]) -> list[dict[str, object]]:
    """For each recipe, its grids as deflated JSON in base64, and its colour scales."""
    fitted: dict[int, tuple[_Trials, str]] = {}
    left = _BUDGET
    # The small ones go first, so that they stay exact and the large ones share what they leave.
    for index in sorted(range(len(evaluations)), key=lambda index: _cells(evaluations[index])):
        fitted[index] = _fit(evaluations[index], left // (len(evaluations) - len(fitted)))
        left -= len(fitted[index][1])

    grids = [[grid for trial in fitted[index][0] for grid in trial] for index in range(len(evaluations))]
    exact = [all(grid.exact for grid in own) for own in grids]
    # Exact recipes share their colours, and so do binned ones.
    shared = {
        kind: _scales([grid for own, its in zip(grids, exact, strict=True) if its == kind for grid in own])
        for kind in set(exact)
    }
    return [{"packed": fitted[index][1], "scales": shared[kind]} for index, kind in enumerate(exact)]


def _cells(evaluation: Evaluation) -> int:
    grids = (grid for trial in evaluation.grids for grid in trial.streams.values())
    return sum(layer.counts.size for grid in grids for layer in grid.layers)


def _fit(evaluation: Evaluation, budget: int) -> tuple[_Trials, str]:
    names = evaluation.header.facts.class_names
    for rows, columns in _RESOLUTIONS:
        trials = [
            [grid.coarsened(rows, columns) for grid in each.streams.values()] for each in evaluation.grids
        ]
        data = {
            "workers": evaluation.header.workers,
            "classNames": [name[:60] for name in names] if len(names) <= _MAX_NAMED_CLASSES else None,
            "classRuns": _runs(evaluation.grids[0].class_runs) if trials else None,
            "fileRuns": _runs(evaluation.grids[0].file_runs) if trials else None,
            "trials": [[_stream(grid) for grid in trial] for trial in trials],
        }
        packed = base64.b64encode(zlib.compress(json.dumps(data, separators=(",", ":")).encode(), 4)).decode()
        if len(packed) <= budget:
            break
    return trials, packed


def _stream(grid: StreamGrid) -> Mapping[str, object]:
    return {
        "name": grid.name,
        "samples": _bins(grid.samples),
        "steps": _bins(grid.steps),
        "layers": [
            {
                "counts": layer.counts.tolist(),
                "earlier": layer.earlier.tolist(),
                "draws": layer.draws.tolist(),
                "earlierDraws": layer.earlier_draws,
            }
            for layer in grid.layers
        ],
        "members": grid.members.tolist(),
        "fewest": grid.fewest.tolist(),
        "most": grid.most.tolist(),
        "passStarts": [] if grid.pass_starts is None else grid.pass_starts.tolist(),
        "sharedByStreams": grid.shared_by_streams.tolist(),
        "sharedByWorkers": grid.shared_by_workers.tolist(),
        "classes": grid.classes and _mix(grid.classes),
        "totals": asdict(grid.totals),
    }


def _mix(mix: ClassMix) -> Mapping[str, object]:
    return {
        "bins": _bins(mix.classes),
        "counts": mix.counts.tolist(),
        "members": mix.members.tolist(),
        "mean": mix.mean.round(2).tolist(),
        "ideal": round(mix.ideal, 2),
    }


def _bins(bins: Bins) -> Mapping[str, object]:
    values = scales.round_values(bins.start, bins.stop, 4 if bins.start else 5)
    return {
        **asdict(bins),
        "length": len(bins),
        "ticks": list(zip(values, short_numbers(values), strict=True)),
    }


def _runs(runs: Runs | None) -> Mapping[str, object] | None:
    if runs is None:
        return None
    return {"edges": runs.edges.tolist(), "names": [name[:60] for name in runs.names]}


def _scales(grids: Sequence[StreamGrid]) -> Mapping[str, object]:
    if not grids:
        return {}
    cells = [(grid, layer) for grid in grids for layer in grid.layers]
    return {
        "footprint": _scale(scales.footprint_scale(cells)),
        "cumulative": _scale(scales.cumulative_scale(cells)),
        "classes": _scale(scales.class_scale([grid.classes for grid in grids if grid.classes])),
    }


def _scale(scale: scales.Scale) -> Mapping[str, object]:
    return {
        **asdict(scale),
        "discrete": scale.discrete,
        "ticks": [] if scale.discrete else scale.ticks(),
        "colours": {name: scale.colours(theme).tobytes().hex() for name, theme in THEMES.items()},
    }
