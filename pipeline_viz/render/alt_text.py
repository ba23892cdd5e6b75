"""What a figure shows, in a sentence or two for someone who cannot see it."""

from collections.abc import Sequence

from pipeline_viz.analysis.grids.types import StreamGrid
from pipeline_viz.render.figures.panels import require_grids
from pipeline_viz.render.phrases import counted
from pipeline_viz.results import Evaluation
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.traces import TRAIN

KINDS = ("footprint", "cumulative", "classes", "compare")

# Below these, a correlation with the stored order is not visible, and then only as a drift.
_FAINT, _CLEAR = 0.2, 0.65
_NARROW_BATCH = 0.1


def describe_figure(kind: str, evaluations: Sequence[Evaluation]) -> str:
    if kind not in KINDS:
        raise InputError(unknown("kind of figure", kind, KINDS))
    if kind == "compare":
        return _comparison(evaluations)
    evaluation = evaluations[0]
    grid = _main_stream(evaluation)
    totals, size = grid.totals, counted(evaluation.header.facts.size, "sample")
    if kind == "footprint":
        subject, detail = f"Which of {size} each step of {evaluation.name} drew", _order(evaluation)
    elif kind == "cumulative":
        subject, detail = f"How often {evaluation.name} has drawn each of {size} so far", _times_seen(grid)
    else:
        subject, detail = f"The classes in each batch of {evaluation.name}", _class_mix(evaluation, grid)
    if not totals.draws:
        return f"{subject}. Nothing is drawn."
    detail += _sharing(grid) if kind != "classes" else ""
    lead = f"In {grid.name}, {detail}" if len(evaluation.streams) > 1 else detail[0].upper() + detail[1:]
    return f"{subject}, over {_steps(grid)}. {lead}."


def _comparison(evaluations: Sequence[Evaluation]) -> str:
    alike: dict[str, list[str]] = {}
    for evaluation in evaluations:
        alike.setdefault(_order(evaluation) + _sharing(_main_stream(evaluation)), []).append(evaluation.name)
    clauses = "; in ".join(f"{_listed(names)}, {order}" for order, names in alike.items())
    names = _listed([evaluation.name for evaluation in evaluations])
    return f"The samples that each step drew, and how often each has been seen, for {names}. In {clauses}."


def _main_stream(evaluation: Evaluation) -> StreamGrid:
    streams = require_grids(evaluation)[0].streams
    return streams.get(TRAIN) or next(iter(streams.values()))


def _steps(grid: StreamGrid) -> str:
    steps = grid.steps
    if len(steps) and (steps.start or steps.stop < grid.totals.steps):
        return f"steps {steps.start:,} to {steps.stop - 1:,} of {grid.totals.steps:,}"
    return counted(grid.totals.steps, "step")


def _order(evaluation: Evaluation) -> str:
    grid = _main_stream(evaluation)
    summary = evaluation.streams.get(grid.name)
    values = {name: metric.value for name, metric in summary.metrics.items()} if summary else {}
    if "order_correlation" not in values:
        drawn = grid.totals.members - grid.totals.unseen
        return f"the draws reach {drawn:,} of the {counted(evaluation.header.facts.size, 'sample')}"
    order = abs(values["order_correlation"])
    if order > 0.999:
        words = "the draws run straight through the samples"
    elif order >= _CLEAR:
        words = "the draws form a diagonal band close to the stored order"
    elif values.get("batch_spread", 1) < _NARROW_BATCH:
        words = "each batch is a block of neighbouring samples"
    elif order >= _FAINT:
        words = "the draws drift along the stored order"
    else:
        words = "the draws are scattered over the samples"
    coverage = values.get("coverage", 1)
    return f"{words} and a pass reaches only {coverage:.0%} of them" if coverage < 0.95 else words


def _times_seen(grid: StreamGrid) -> str:
    totals = grid.totals
    most = {1: "once", 2: "twice"}.get(totals.most, f"{totals.most:,} times")
    if totals.fewest == totals.most:
        words = f"each of {counted(totals.members, 'sample')} is seen {most} by the end"
        gap = int((grid.most - grid.fewest).max(initial=0))
        return f"{words}, but on the way some are {gap:,} draws ahead of others" if gap > 1 else words
    words = f"samples are seen {totals.fewest:,} to {totals.most:,} times by the end"
    return f"{words}, {totals.unseen:,} of them never" if totals.unseen else words


def _class_mix(evaluation: Evaluation, grid: StreamGrid) -> str:
    mix = grid.classes
    if mix is None:
        raise InputError(f"{evaluation.name} has no labels, so it has no figure of classes")
    mean = mix.distinct.sum() / max(mix.batches.sum(), 1)
    return (
        f"a batch holds {mean:,.1f} of the {counted(mix.classes.stop, 'class')} on average, "
        f"where a uniform shuffle gives {mix.ideal:,.1f}"
    )


def _sharing(grid: StreamGrid) -> str:
    totals = grid.totals
    counts = {"with another stream": totals.shared_by_streams, "between workers": totals.shared_by_workers}
    return "".join(
        f", with {counted(count, 'sample')} shared {how}" for how, count in counts.items() if count
    )


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
