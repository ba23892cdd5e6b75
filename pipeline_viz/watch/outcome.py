"""What a watch sends back: a job for each model, with notes, or why there is none."""

import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pipeline_viz.model.loop import Role
from pipeline_viz.model.provenance import Span
from pipeline_viz.support.errors import InputError
from pipeline_viz.watch import grouping
from pipeline_viz.watch.code import UserCode
from pipeline_viz.watch.guard import Stopped
from pipeline_viz.watch.job_reads import job_of
from pipeline_viz.watch.loops import MOST_MODELS
from pipeline_viz.watch.messages import Failure, Outcome, WatchedJob
from pipeline_viz.watch.modelling import Modeller
from pipeline_viz.watch.uses import Use
from pipeline_viz.watch.watcher import Watcher


def ending_of(error: BaseException | None, code: UserCode) -> Failure | None:
    if error is None:
        return None
    if isinstance(error, InputError) and error.path:
        return Failure(error.cause, Span(error.path, error.line, error.column) if error.line else None)
    stack = error.stack if isinstance(error, Stopped) else traceback.extract_tb(error.__traceback__)
    lines = [(frame.filename, frame.lineno) for frame in stack]
    if isinstance(error, SyntaxError):
        lines.append((error.filename or "", error.lineno))
    # A notebook is run cell by cell, so the outermost line tells how far it came.
    spans = [code.line(*line) for line in lines if code.owns(line[0])]
    span = None if not spans else spans[0] if spans[0].cell else spans[-1]
    if isinstance(error, Stopped):
        return Failure(f"the watch ended here, since {error.reason}", span)
    if isinstance(error, SystemExit):
        told = f"status {error.code}" if isinstance(error.code, int) else repr(str(error.code))
        return Failure(f"the script exited with {told}", span)
    message = next(iter(str(getattr(error, "msg", None) or error).strip().splitlines()), "")[:200]
    cause = f"the script failed with {type(error).__name__}" + (f" ({message})" if message else "")
    return Failure(cause, span, _own_traceback(error))


def _own_traceback(error: BaseException) -> str:
    """As Python would print it, had the script run by itself."""
    ours = str(Path(__file__).parent)
    whole = each = traceback.TracebackException.from_exception(error)
    while each:
        kept = [frame for frame in each.stack if not frame.filename.startswith((ours, "<frozen importlib"))]
        each.stack[:] = [frame for frame in kept if not frame.filename.endswith("/ast.py")]
        each = each.__cause__ or each.__context__  # type: ignore[assignment]
    return "".join(whole.format())


def outcome_of(watcher: Watcher, ending: Failure | None, spared: list[str]) -> Outcome:
    uses = [*watcher.calls, *(use for iterator in watcher.iterators for use in iterator.uses())]
    if not any(use.role is Role.TRAINS for use in uses):
        return Outcome(failure=_nothing_trained(watcher, ending))
    last = max((use for use in uses if use.role is Role.TRAINS), key=lambda use: use.moment)
    if ending and any(loop.left_early and loop.cut_at is None for loop, _ in last.position):
        last.doubt = "the watch ended inside the loop that trains"
    notes = list(_notes(watcher, ending, spared))
    by_model = []
    for each in grouping.uses_by_model(uses):
        if collector := grouping.cut_supplier(each, uses):
            notes.append(
                f"{_at(each[0].span)}this model was not judged. Its data may come from the loop on line "
                f"{collector.span.line}, which was cut short."
            )
        else:
            by_model.append(each)
    deadline = time.monotonic() + watcher.request.budget
    jobs = []
    for index, each in enumerate(by_model):
        budget = max(deadline - time.monotonic(), 0.1) / (len(by_model) - index)
        try:
            jobs.append(_read(each, watcher, budget, notes))
        except InputError as error:
            return Outcome(failure=Failure(error.cause, each[0].span))
    return Outcome(tuple(jobs), watcher.code.contents, early_end=ending.cause if ending else None)


def _read(uses: list[Use], watcher: Watcher, budget: float, notes: list[str]) -> WatchedJob:
    from pipeline_viz.watch.measuring import read_job

    job, modeller = job_of(uses), Modeller(uses, watcher.iterators)
    recipe, trace = read_job(job, modeller.read, budget)
    all_notes = tuple(dict.fromkeys((*recipe.origin.notes, *notes)))
    if modeller.refusal:
        all_notes += (f"The pipeline could not be modelled: {modeller.refusal}.",)
    recipe = replace(recipe, origin=replace(recipe.origin, notes=all_notes, is_python=True))
    return WatchedJob(recipe, trace, modeller.stacks(recipe.pipeline))


def _nothing_trained(watcher: Watcher, ending: Failure | None) -> Failure:
    if watcher.unseen_training:
        return Failure(
            "the model trains here on batches that come from no dataset, loader or loop over a generator, so "
            "nothing was checked; log the samples' ids and check the log",
            watcher.unseen_training,
        )
    if ending:
        return replace(
            ending, cause=f"{ending.cause} before it trained" if ending.traceback else ending.cause
        )
    return Failure(
        "nothing was seen to train, so nothing was checked: no fit was called and no loop took gradients"
    )


def _notes(watcher: Watcher, ending: Failure | None, spared: list[str]) -> Iterator[str]:
    yield from watcher.notes
    if ending:
        reason = ", perhaps for want of a trained model" if ending.traceback else ""
        yield f"{_at(ending.span)}{ending.cause}{reason}. What follows there was not watched."
    if site := watcher.loops.left_out_models:
        yield f"{_at(site.span)}only the first {MOST_MODELS} models of this loop were watched."
    if watcher.unseen_training:
        yield f"{_at(watcher.unseen_training)}a model trains on batches whose source was not seen."
    if count := watcher.code.skipped_commands:
        yield f"The notebook's shell commands ({count}) were not run."
    if spared:
        more = f" and {len(spared) - 3:,} more" if len(spared) > 3 else ""
        yield f"Left as they were, though the script would change them: {', '.join(spared[:3])}{more}."


def _at(span: Span | None) -> str:
    if span is None:
        return ""
    return f"{span.path}:{'' if span.cell is None else f'cell {span.cell}:'}{span.line}: "
