"""Evaluations that figures can be drawn from."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline_viz.analysis.grids.zoom import Zoom
from pipeline_viz.render import blame
from pipeline_viz.results import Evaluation
from pipeline_viz.support.errors import InputError
from pipeline_viz.workflows.evaluate import evaluate
from pipeline_viz.workflows.mend import mended
from pipeline_viz.workflows.observe import observe_trial
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.subjects import Subject


def evaluate_to_draw(
    subject: Subject, options: Options, zoom: Zoom, *, quick: bool = False, fixes: bool = True
) -> Evaluation:
    """The grids are made before the findings are known, so the trial or worker to blame may be read again."""
    evaluation = evaluate(subject, options, zoom, quick=quick, fixes=fixes)
    exhibit = blame.worst(evaluation, zoom.stream)
    if exhibit is None or exhibit.witness.trial >= evaluation.header.trials:
        return evaluation
    trial, workers, trace = exhibit.witness.trial, exhibit.witness.workers[:2], evaluation.run.trace
    alone = next(iter(evaluation.grids[0].streams.values())).workers_alone
    if trial < len(evaluation.grids) and (not alone or set(workers) <= set(alone)):
        return evaluation
    _, grids = observe_trial(trace, trial, zoom, workers)
    assert grids is not None
    return replace(evaluation, grids=(replace(grids, number=trial),))


def fixed_twin(subject: Subject, options: Options) -> Subject:
    """The subject with its fixes applied, in memory."""
    after, fixed = mended(subject, options)
    if not fixed:
        raise InputError("--fixed has nothing to show: there is no finding with a fix", subject.label)
    if plan := after.plan:  # the old description is of the fault
        summaries = dict.fromkeys(each.fix.summary for each in fixed if each.fix)
        pipeline = plan.pipeline.changed(description=f"Fixed: {'; '.join(summaries)}.")
        after = replace(after, plan=replace(plan, recipe=replace(plan.recipe, pipeline=pipeline)))
    return after.named(f"{subject.name}-fixed")


def with_fixed_twins(subjects: Sequence[Subject], options: Options) -> list[Subject]:
    return [each for subject in subjects for each in (subject, fixed_twin(subject, options))]
