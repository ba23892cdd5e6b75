"""The search for a fix. An edit counts only once its text has been parsed again and run, on two seeds."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline_viz.findings import Fix
from pipeline_viz.plan import limits
from pipeline_viz.plan.build import build_plan
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.variants import shortened
from pipeline_viz.recipe.model import Recipe, SourceTerm
from pipeline_viz.rules.judge import Fault
from pipeline_viz.support.errors import InputError
from pipeline_viz.workflows.diagnose import Diagnosis, diagnose, trials_needed

_MOST_ATTEMPTS = 60
_MOST_EDITS = 3  # an edit may uncover or cause a fault, which the next one mends
_LONG_JOB = 4 * 10**6
_SHORT_PASSES = 3


class _OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class _Attempt:
    recipe: Recipe
    summaries: tuple[str, ...]
    diagnosis: Diagnosis


class Repair:
    """Fixes for the faults of one diagnosis, within a budget of work for all of them."""

    def __init__(self, plan: Plan, diagnosis: Diagnosis, seed: int, trials: int, budget: float) -> None:
        self.plan = plan
        self.diagnosis = diagnosis
        self.seed = seed
        self.trials = trials
        self.budget = budget
        self._shorten = False
        self._attempts = 0

    def fix(self, fault: Fault) -> Fix | str:
        """A proved fix, or why there is none."""
        site, live_ops = fault.verdict.site, self.plan.recipe.origin.live_ops or {}
        if site and isinstance(live_ops.get(site.address), SourceTerm):
            return "The cause lies in how the sources were made, before any op."
        self._attempts, self._shorten = 0, False
        try:
            if limits.work(self.plan) > _LONG_JOB:
                fault = self._in_a_short_run(fault)
            return self._search(fault)
        except _OutOfBudget:
            if self._attempts > _MOST_ATTEMPTS:
                return (
                    f"None of the {_MOST_ATTEMPTS} edits tried removes this without raising another finding."
                )
            return "The job is too large to search for a fix here; check does search."

    def _in_a_short_run(self, fault: Fault) -> Fault:
        """A fault that shows in a few passes is proved gone in as few."""
        if limits.work(shortened(self.plan, _SHORT_PASSES)) >= limits.work(self.plan):
            return fault
        self._shorten = True
        same = self._run(self.plan.recipe, self.seed, fault).same_as(fault)
        self._shorten = bool(same)
        return same or fault

    def _search(self, fault: Fault) -> Fix | str:
        second_best = None
        known = {each.rule.name for each in self.diagnosis.faults}
        for attempt in self._cures(fault, fault, self.plan.recipe, ()):
            notes = [each.rule.name for each in attempt.diagnosis.reported if each.rule.name not in known]
            if (notes and second_best) or self._objections(fault, self._run(attempt.recipe, self.seed + 1)):
                continue
            if not notes:
                return self._as_fix(fault, attempt, "")
            second_best = self._as_fix(fault, attempt, f" (this brings the note {notes[0]})")
        return second_best or "No edit that was tried removes this without raising another finding."

    def _cures(
        self, target: Fault, fault: Fault, recipe: Recipe, done: tuple[str, ...]
    ) -> Iterator[_Attempt]:
        """Recipes free of `target`: those that take one more edit, then those that take several."""
        unfinished, tried = [], {recipe.text}
        for edit in fault.rule.edits(fault.stream):
            try:
                edited = edit.apply(recipe)
                if edited.text in tried:
                    continue
                tried.add(edited.text)
                attempt = _Attempt(edited, (*done, edit.summary), self._run(edited, self.seed, fault))
            except InputError:  # the edit makes no sense here
                continue
            if attempt.diagnosis.same_as(fault):
                continue
            objections = self._objections(target, attempt.diagnosis)
            if not objections:
                yield attempt
            elif len(attempt.summaries) < _MOST_EDITS:
                unfinished.append((attempt, objections[0]))
        for attempt, objection in unfinished:
            yield from self._cures(target, objection, attempt.recipe, attempt.summaries)

    def _objections(self, target: Fault, after: Diagnosis) -> list[Fault]:
        before = {each.identity for each in self.diagnosis.reported}
        new = [
            each for each in after.reported if each.identity not in before and each.rule.severity != "note"
        ]
        return [each for each in after.faults if each.rule is target.rule or each in new]

    def _run(self, recipe: Recipe, seed: int, suspect: Fault | None = None) -> Diagnosis:
        plan = build_plan(recipe, self.plan.facts)
        plan = shortened(plan, _SHORT_PASSES) if self._shorten else plan
        trials = trials_needed(plan, self.trials)
        self.budget -= limits.work(plan) * trials
        self._attempts += 1
        if self.budget < 0 or self._attempts > _MOST_ATTEMPTS:
            raise _OutOfBudget
        return diagnose(plan, seed, trials, suspect)

    def _as_fix(self, fault: Fault, attempt: _Attempt, caveat: str) -> Fix:
        old, new, gauge = self.plan.recipe, attempt.recipe, fault.verdict.gauge
        evidence = (fault.stream.own_epochs and attempt.diagnosis.further) or attempt.diagnosis.own
        before, after, code = old.text, new.text, None
        if old.origin.live_ops is not None:
            from pipeline_viz.render.code.sketch import pipeline_code

            before, after = pipeline_code(old), pipeline_code(new)
            code = after
        label = old.origin.label
        diff = "\n".join(
            difflib.unified_diff(before.splitlines(), after.splitlines(), label, label, lineterm="", n=1)
        )
        summary = ", and ".join(attempt.summaries) + caveat
        measured = float(fault.damage), float(gauge.read(evidence[fault.stream.name]))
        measure = gauge.name + (f" (run cut to {_SHORT_PASSES} passes)" if self._shorten else "")
        return Fix(summary, new.text, diff + "\n", measure, *measured, code)
