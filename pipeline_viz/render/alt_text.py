"""What a figure shows, in a few sentences for someone who cannot see it."""

from collections.abc import Sequence

from pipeline_viz.analysis.grids.types import StreamGrid
from pipeline_viz.render import blame
from pipeline_viz.render.figures.panels import PanelPicker
from pipeline_viz.render.look import Look
from pipeline_viz.render.phrases import listed, sweep_verdict
from pipeline_viz.results import Evaluation, Sweep
from pipeline_viz.support.text import counted

# Below these, a correlation with the stored order is not visible, and then only as a drift.
_FAINT, _CLEAR = 0.2, 0.65
_NARROW_BATCH = 0.1
_COMPARED = {
    None: "The samples that each step drew, and how often each has been seen,",
    "footprint": "The samples that each step drew,",
    "cumulative": "How often each sample has been seen,",
    "classes": "The classes in each batch,",
}


def describe_run(kind: str, evaluation: Evaluation, look: Look) -> str:
    grid = _main_stream(evaluation, look)
    size = counted(evaluation.header.facts.size, "sample")
    subject = {
        "footprint": f"Which of {size} each step of {evaluation.name} drew",
        "cumulative": f"How often {evaluation.name} has drawn each of {size} so far",
        "classes": f"The classes in each batch of {evaluation.name}",
    }[kind]
    fault = _fault(evaluation, look)
    if not grid.totals.draws:
        return f"{subject}. Nothing is drawn.{fault}"
    detail = _detail(kind, evaluation, grid)
    lead = f"In {grid.name}, {detail}" if len(evaluation.streams) > 1 else detail[0].upper() + detail[1:]
    return f"{subject}, over {_steps(grid)}.{fault} {lead}."


def describe_comparison(kind: str | None, evaluations: Sequence[Evaluation], look: Look) -> str:
    alike: dict[str, list[str]] = {}
    for evaluation in evaluations:
        detail = _detail(kind or "footprint", evaluation, _main_stream(evaluation, look))
        exhibit = blame.worst(evaluation, look.zoom.stream)
        verdict = f" ({exhibit.finding.rule})" if exhibit else ""
        alike.setdefault(detail + verdict, []).append(evaluation.name)
    clauses = "; in ".join(f"{listed(names)}, {detail}" for detail, names in alike.items())
    return f"{_COMPARED[kind]} for {listed([each.name for each in evaluations])}. In {clauses}."


def describe_sweep(sweep: Sweep) -> str:
    span = f"from {sweep.points[0].value:,} to {sweep.points[-1].value:,}"
    return " ".join([f"The metrics of {sweep.name} as {sweep.argument} goes {span}.", *sweep_verdict(sweep)])


def _main_stream(evaluation: Evaluation, look: Look) -> StreamGrid:
    picker = PanelPicker(evaluation, look)
    return picker.trial.streams[picker.streams(1)[0]]


def _fault(evaluation: Evaluation, look: Look) -> str:
    exhibit = blame.worst(evaluation, look.zoom.stream)
    if exhibit is None:
        return ""
    chips = blame.marked_chips(evaluation, exhibit.finding.stream, exhibit)
    marked = "".join(f" The op to blame is {chip.text}." for chip in chips if chip.blamed)
    return f" {exhibit.finding.severity.capitalize()}, {blame.statement(evaluation, exhibit)}{marked}"


def _detail(kind: str, evaluation: Evaluation, grid: StreamGrid) -> str:
    if kind == "classes":
        return _class_mix(grid)
    totals, size = grid.totals, evaluation.header.facts.size
    words = _order(evaluation, grid) if kind == "footprint" else _times_seen(grid)
    counts = {"with another stream": totals.shared_by_streams, "between workers": totals.shared_by_workers}
    words += "".join(
        f", with {counted(count, 'sample')} shared {how}" for how, count in counts.items() if count
    )
    return (
        f"{words}, and {totals.unreached:,} of the {size:,} are out of reach" if totals.unreached else words
    )


def _steps(grid: StreamGrid) -> str:
    steps = grid.steps
    if len(steps) and (steps.start or steps.stop < grid.totals.steps):
        return f"steps {steps.start:,} to {steps.stop - 1:,} of {grid.totals.steps:,}"
    return counted(grid.totals.steps, "step")


def _order(evaluation: Evaluation, grid: StreamGrid) -> str:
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


def _class_mix(grid: StreamGrid) -> str:
    mix = grid.classes
    assert mix is not None
    mean = mix.distinct.sum() / max(mix.batches.sum(), 1)
    return (
        f"a batch holds {mean:,.1f} of the {counted(mix.classes.stop, 'class')} on average, "
        f"where a uniform shuffle gives {mix.ideal:,.1f}"
    )
