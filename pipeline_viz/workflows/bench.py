"""Where edits are tried: runs of one job's variants, within a budget of work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.model import edits
from pipeline_viz.plan.build import build_plan
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.variants import shortened
from pipeline_viz.plan.work import work_of
from pipeline_viz.recipe.rewrite import rewrite
from pipeline_viz.recipe.write import to_yaml
from pipeline_viz.render.code.libraries import check_typeable
from pipeline_viz.rules.rule import Verdict
from pipeline_viz.workflows.diagnose import Diagnosis, diagnose, trials_needed
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.subjects import Subject

SHORT_PASSES = 3
_LARGE_JOB = 10**6  # from here on a second seed would show nothing that the first does not


class OutOfBudget(Exception):
    pass


@dataclass
class Budget:
    runs: int
    work: float  # as `work_of` counts it
    watches: int  # of a patched script
    pulls: int  # of replay's iterators; they are known only after a run

    def spend(self, runs: int = 0, work: float = 0, watches: int = 0) -> None:
        if runs > self.runs or work > self.work or watches > self.watches or (runs and self.pulls < 0):
            raise OutOfBudget
        self.runs, self.work, self.watches = self.runs - runs, self.work - work, self.watches - watches


class Bench:
    """With `short`, runs are cut to a few passes: a fault that shows in as few is proved gone in as few."""

    def __init__(
        self, subject: Subject, known: Diagnosis, options: Options, trials: int, budget: Budget, short: bool
    ) -> None:
        assert subject.plan is not None
        self.subject = subject
        self.plan = subject.plan
        self.known = known
        self.trials = trials
        self.budget = budget
        self.short = short
        self.ignore = options.ignore
        self.proof_seed = options.seed + 1
        self.is_large = work_of(self.plan) > _LARGE_JOB
        self.search_seed = self.proof_seed if self.is_large else options.seed
        self._last: tuple[str, Diagnosis] | None = None

    @cached_property
    def modelled(self) -> Diagnosis:
        """The job as it is, replayed."""
        if self.short or self.subject.recorded is not None:
            return self.replay(self.plan)
        return self.known

    @property
    def baseline(self) -> Diagnosis:
        """What a proof is compared with."""
        return self.modelled if self.subject.recorded is None else self.known

    def edited(self, changes: Sequence[edits.Edit]) -> Plan:
        recipe = self.plan.recipe.with_pipeline(edits.apply(self.plan.pipeline, changes))
        return build_plan(recipe, self.plan.facts)

    def replay(self, plan: Plan, suspect: Verdict | None = None) -> Diagnosis:
        diagnosis = self._run(plan, self.search_seed, suspect)
        self._last = to_yaml(plan.pipeline), diagnosis
        return diagnosis

    def written(self, changes: Sequence[edits.Edit]) -> tuple[Subject, Diagnosis]:
        """The job as read from the text that the user would get, and what it shows on the second seed."""
        if self.subject.script is not None:
            if not self.budget.watches:
                raise OutOfBudget
            subject = self.subject.script.patched(changes)  # costs nothing where it cannot be written
            self.budget.spend(watches=1)
        else:
            if self.plan.recipe.origin.is_python:
                check_typeable(self.plan.pipeline, changes)
            subject = Subject.of_plan(build_plan(rewrite(self.plan.recipe, changes), self.plan.facts))
        if subject.recorded is not None or subject.plan is None:
            return subject, diagnose(subject, self.proof_seed, 1, self.ignore)
        if self.is_large and self._last and subject.script is None:
            text, diagnosis = self._last
            if text == to_yaml(subject.plan.pipeline):
                return subject, diagnosis
        return subject, self._run(subject.plan, self.proof_seed)

    def _run(self, plan: Plan, seed: int, suspect: Verdict | None = None) -> Diagnosis:
        plan = shortened(plan, SHORT_PASSES) if self.short else plan
        trials = 1 if self.is_large else trials_needed(plan, self.trials)
        self.budget.spend(runs=1, work=work_of(plan) * trials)
        diagnosis = diagnose(Subject.of_plan(plan), seed, trials, self.ignore, suspect)
        traces = {stream.trace for stream in (*diagnosis.own.values(), *diagnosis.further.values())}
        self.budget.pulls -= sum(trace.pulls for trace in traces if isinstance(trace, Simulation))
        return diagnosis
