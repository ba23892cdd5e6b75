"""Runs a subject and returns its metrics, findings and grids."""

import math
from typing import TYPE_CHECKING

from pipeline_viz.analysis.metrics import summarise_all
from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.recipe.describe import describe_chain, describe_loop
from pipeline_viz.results import Evaluation, Run
from pipeline_viz.rules.rule import Verdict
from pipeline_viz.workflows.diagnose import conclude, trials_needed
from pipeline_viz.workflows.exhibits import exhibits_of
from pipeline_viz.workflows.observe import DRAWN_TRIALS, observe
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.repair import Repair, repairs
from pipeline_viz.workflows.simulate import simulate
from pipeline_viz.workflows.subjects import Subject

if TYPE_CHECKING:
    from pipeline_viz.analysis.grids.zoom import Zoom

_FIX_WORK_BESIDE_FIGURES = 5 * 10**7


def evaluate(
    subject: Subject, options: Options, zoom: "Zoom | None" = None, *, quick: bool = False, fixes: bool = True
) -> Evaluation:
    """With a zoom, for figures; without, for findings alone. `quick` lets ``auto`` skip TensorFlow."""
    return evaluate_with_repairs(subject, options, zoom, quick=quick, fixes=fixes)[0]


def evaluate_with_repairs(
    subject: Subject, options: Options, zoom: "Zoom | None" = None, *, quick: bool = False, fixes: bool = True
) -> tuple[Evaluation, list[Repair]]:
    """Also the repairs behind the findings' fixes, in their order."""
    plan, trace = subject.plan, subject.recorded
    if trace is None:
        plan = subject.replayable("check")
        trials = options.trials or (DRAWN_TRIALS if zoom else trials_needed(plan))
        trace = simulate(
            plan, options, trials, prefer_tensorflow=bool(zoom) and not quick and not subject.script
        )
    header = trace.header
    measurements, grids = observe(trace, subject.name, zoom)
    diagnosis = conclude(plan, trace, measurements, options.seed, options.ignore)
    outcomes: dict[Verdict, Repair | str] = {}
    if plan and fixes and diagnosis.reported:
        most_work = _FIX_WORK_BESIDE_FIGURES if zoom else math.inf
        outcomes = repairs(subject, diagnosis, options, max(header.trials, DRAWN_TRIALS), most_work)
    exhibits = exhibits_of(subject, diagnosis.reported, outcomes)
    pipeline = plan.pipeline if plan else None
    evaluation = Evaluation(
        name=subject.name,
        label=subject.label,
        description=pipeline.description.strip() if pipeline else "",
        recipe_text=plan.recipe.text if plan else None,
        chains={name: describe_chain(pipeline.line(name), header.facts.size) for name in pipeline.streams}
        if pipeline
        else {},
        loop=describe_loop(pipeline) if pipeline else "",
        engine=trace.engine,
        device=trace.device,
        seed=options.seed,
        header=header,
        streams=summarise_all(header, measurements),
        findings=tuple(each.finding for each in exhibits),
        not_checked=diagnosis.not_checked,
        notes=trace.notes,
        grids=tuple(grids),
        run=Run(trace, plan),
        exhibits=tuple(exhibits),
        raced=isinstance(trace, Simulation) and bool(trace.races),
        undecided=diagnosis.undecided,
    )
    return evaluation, [each for each in outcomes.values() if isinstance(each, Repair)]
