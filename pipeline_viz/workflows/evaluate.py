"""Runs a subject and returns its metrics, findings and grids."""

import math
from typing import TYPE_CHECKING

from pipeline_viz.analysis.metrics import summarise
from pipeline_viz.findings import SEVERITIES, Finding, Fix
from pipeline_viz.plan.graph import Plan
from pipeline_viz.recipe.write import describe_chain, describe_loop
from pipeline_viz.results import Evaluation
from pipeline_viz.rules import judge
from pipeline_viz.rules.judge import Fault
from pipeline_viz.traces import Trace
from pipeline_viz.workflows.diagnose import conclude, trials_needed
from pipeline_viz.workflows.observe import DRAWN_TRIALS, observe
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.prepare import Recording, Subject, simulate
from pipeline_viz.workflows.repair import Repair

if TYPE_CHECKING:
    from pipeline_viz.analysis.grids.builder import Zoom

_FIX_WORK_BESIDE_FIGURES = 5 * 10**7


def evaluate(
    subject: Subject, options: Options, zoom: "Zoom | None" = None, *, quick: bool = False, fixes: bool = True
) -> Evaluation:
    """With a zoom, for figures; without, for findings alone. `quick` lets ``auto`` skip TensorFlow."""
    plan = subject if isinstance(subject, Plan) else None
    trace: Trace
    if isinstance(subject, Recording):
        trace, name, label = subject.trace, subject.name, subject.label
    else:
        trials = options.trials or (DRAWN_TRIALS if zoom else trials_needed(subject))
        trace = simulate(subject, options, trials, prefer_tensorflow=bool(zoom) and not quick)
        name, label = subject.recipe.name, subject.recipe.origin.label
    header = trace.header
    measurements, grids = observe(trace, name, zoom)
    diagnosis = conclude(plan, header, measurements, options.seed)
    repair = None
    if plan and fixes:
        budget = _FIX_WORK_BESIDE_FIGURES if zoom else math.inf
        repair = Repair(plan, diagnosis, options.seed, max(header.trials, DRAWN_TRIALS), budget)
    findings = [_finding(fault, repair) for fault in diagnosis.reported]
    spec = plan.recipe.spec if plan else None
    chains = (
        {n: describe_chain((*spec.ops, *ops), header.facts.size) for n, ops in spec.streams.items()}
        if spec
        else {}
    )
    return Evaluation(
        name=name,
        label=label,
        description=spec.description.strip() if spec else "",
        recipe_text=plan.recipe.text if plan else None,
        chains=chains,
        loop=describe_loop(spec) if spec else "",
        engine=trace.engine,
        device=trace.device,
        seed=options.seed,
        header=header,
        streams={info.name: summarise(info, measurements[info.name]) for info in header.streams},
        findings=tuple(sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))),
        not_checked=judge.not_checked(diagnosis.own),
        notes=trace.notes,
        grids=tuple(grids),
    )


def _finding(fault: Fault, repair: Repair | None) -> Finding:
    stream, site, message = fault.stream, fault.verdict.site, fault.verdict.message
    if stream.own_epochs:
        message += f" (Seen over {stream.epochs.count:,} epochs; the loop has {stream.own_epochs:,}.)"
    if site and (live_op := (stream.plan.recipe.origin.live_ops or {}).get(site.address)):
        message = f"At {live_op}: {message}"
    outcome = repair.fix(fault) if repair else None
    fix, no_fix = (outcome, None) if isinstance(outcome, Fix) else (None, outcome)
    return Finding(
        fault.rule.name, fault.rule.severity, stream.name, site.line if site else None, message, fix, no_fix
    )
