"""The search for fixes. An edit counts only once what will be written has been run, on a second seed."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeline_viz import model as m
from pipeline_viz.findings import SEVERITIES
from pipeline_viz.fixes import meaning
from pipeline_viz.fixes.candidates import REMEDIES
from pipeline_viz.fixes.moves import Candidate, change
from pipeline_viz.model.edits import Inapplicable
from pipeline_viz.plan.memory import machine_memory
from pipeline_viz.plan.variants import shortened
from pipeline_viz.plan.work import work_of
from pipeline_viz.recipe.write import to_yaml
from pipeline_viz.rules.evidence import Unknown
from pipeline_viz.rules.rule import Verdict
from pipeline_viz.support.errors import InputError
from pipeline_viz.workflows.bench import SHORT_PASSES, Bench, Budget, OutOfBudget
from pipeline_viz.workflows.diagnose import Diagnosis
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.subjects import Subject

_MOST_RUNS = 40
_MOST_WATCHES = 6
_MOST_STAGES = 3  # an edit may uncover or cause a fault, which the next one mends
_LONG_JOB = 10**6
_SMALL_WORK = 3 * 10**7  # what any search may spend
_SMALL_PULLS = 60_000  # a second or so
_WORK_IN_JOBS = 12  # and so many times the job itself
_UNUSABLE = (Inapplicable, InputError, meaning.ChangesMeaning)


@dataclass(frozen=True, eq=False)
class Repair:
    """Edits that were run, and did away with a fault."""

    candidate: Candidate
    costs: tuple[str, ...]
    subject: Subject  # the job with the edits made
    before: Diagnosis
    after: Diagnosis
    is_short: bool  # both of those were cut to a few passes


def repairs(
    subject: Subject,
    diagnosis: Diagnosis,
    options: Options,
    trials: int,
    most_work: float,
) -> dict[Verdict, Repair | str]:
    """For each fault that is worth mending, a repair or why there is none.

    Each is looked for with the earlier ones in place, so that they cannot contradict each other.
    """
    assert subject.plan is not None
    work = work_of(subject.plan)
    usual_work = _SMALL_WORK + _WORK_IN_JOBS * work
    pulls = _SMALL_PULLS + subject.plan.likely_draws
    budget = Budget(_MOST_RUNS, min(most_work, usual_work), _MOST_WATCHES, pulls)
    can_shorten = work > _LONG_JOB and work_of(shortened(subject.plan, SHORT_PASSES)) < work
    lengths = (True, False) if can_shorten and subject.recorded is None else (False,)
    benches = [Bench(subject, diagnosis, options, trials, budget, short) for short in lengths]
    memory = meaning.MemoryLimit(options.memory or machine_memory(), options.sample_bytes)
    found: dict[Verdict, Repair | str] = {}
    so_far = change()
    for fault in sorted(diagnosis.reported, key=lambda each: -SEVERITIES.index(each.severity)):
        if fault.severity == "note" and fault.rule.severity != "note":
            continue  # it does no harm here, or is not the user's doing
        earlier = [each for each in found.values() if isinstance(each, Repair)]
        if same := next((each for each in earlier if _mends(each.before, each.after, fault)), None):
            found[fault] = same
            continue
        if subject.script and fault.severity == "note":  # not worth running the script again
            found[fault] = REMEDIES[fault.rule.name].advice
            continue
        search = _Search(fault, memory)
        try:
            bench = next(each for each in benches if not each.short or each.baseline.same_as(fault))
            found[fault], so_far = search.run(bench, so_far)
        except OutOfBudget:
            search.obstacle = "The search for a fix stopped at its budget."
            if most_work < usual_work:
                search.obstacle = (
                    "The job is too large to search for a fix beside figures; check does search."
                )
            found[fault] = search.why_none(subject)
    return found


def _mends(before: Diagnosis, after: Diagnosis, fault: Verdict) -> bool:
    return before.same_as(fault) is not None and _is_gone(after, fault)


def _is_gone(after: Diagnosis, fault: Verdict) -> bool:
    """The harm is gone: not just under the rule's threshold, nor out of its sight."""
    stream, remains = after.own.get(fault.stream.name), after.same_as(fault)
    # Only a rule with a bar of its own for fixes may leave a note behind.
    if stream is None or (remains and (remains.severity == fault.severity or fault.rule.mended is None)):
        return False
    if isinstance(fault.rule.answer(stream), Unknown):
        return False
    return fault.rule.mended is None or fault.rule.mended(stream)


def _objections(before: Diagnosis, after: Diagnosis, target: Verdict) -> list[Verdict]:
    """The target's cause in other streams, and warnings that the user has not been shown.

    To ignore a rule accepts the faults that the job has, and none that an edit would add.
    """
    shown = {each.identity for each in before.reported}
    rules_shown = {each.rule.name for each in before.reported if each.rule is not target.rule}

    def is_known(fault: Verdict) -> bool:
        return fault.identity in shown or (fault.rule.name in rules_shown and bool(before.same_as(fault)))

    new = [fault for fault in after.reported if not is_known(fault)]
    new += [fault for fault in after.ignored if not before.same_as(fault)]
    return [fault for fault in new if fault.severity != "note" or fault.rule is target.rule]


class _Search:
    """For one fault's repair."""

    def __init__(self, target: Verdict, memory: meaning.MemoryLimit) -> None:
        self.target = target
        self.remedy = REMEDIES[target.rule.name]
        self.memory = memory
        self.tried: set[str] = set()
        self.obstacle = "No edit that was tried removes this and leaves the rest as it is."

    def run(self, bench: Bench, so_far: Candidate) -> tuple[Repair | str, Candidate]:
        """The outcome, and all the edits up to and with it."""
        blamed = self.target.site
        if not self.target.stream.has_ops:
            self.obstacle = "Its ops are not known."
        elif blamed and blamed.maker == m.SOURCE:
            self.obstacle = "The cause lies in how the sources were made, before any op."
        else:
            for whole in self._cures(bench, so_far):
                own = replace(whole, edits=whole.edits[len(so_far.edits) :])
                may_stand_alone = so_far.edits and own.edits and not own.ops & so_far.ops
                for candidate in (own, whole) if may_stand_alone else (whole,):
                    if repair := self._proved(bench, candidate):
                        return repair, whole
        return self.why_none(bench.subject), so_far

    def why_none(self, subject: Subject) -> str:
        name = self.target.rule.name
        if subject.script:
            how = f"--ignore {name}"
        elif subject.plan is not None and subject.plan.recipe.origin.is_python:
            how = f"ignore=[{name!r}]"
        else:
            how = f"ignore: [{name}]"
        if_meant = f" If it is meant, say so with {how}." if self.remedy.may_be_meant else ""
        return f"{self.obstacle} {self.remedy.advice}{if_meant}"

    def _cures(self, bench: Bench, so_far: Candidate) -> Iterator[Candidate]:
        # Where only the real draws show the fault, or code makes the samples, only they can judge an edit.
        is_generated = bench.subject.recorded is not None and self.target.stream.nodes(m.Trait.GENERATES)
        if is_generated or not bench.modelled.same_as(self.target):
            yield from (so_far + each for each in self.remedy.candidates(self.target.stream) if each.edits)
            return
        now = bench.replay(bench.edited(so_far.edits)) if so_far.edits else bench.modelled
        if fault := now.same_as(self.target):
            yield from self._on_the_model(bench, fault, so_far, stage=1)
        else:
            yield so_far

    def _on_the_model(
        self, bench: Bench, fault: Verdict, so_far: Candidate, stage: int
    ) -> Iterator[Candidate]:
        """Depth first: a cheap edit that needs a second one comes before a dearer one that needs none."""
        for step in REMEDIES[fault.rule.name].candidates(fault.stream):
            # A fault that an edit of ours caused gives no right to resize a stream.
            candidate = so_far + (
                step if bench.modelled.same_as(fault) else replace(step, resizes=frozenset())
            )
            after = self._tried(bench, candidate, fault) if step.edits else None
            if after is None or not _is_gone(after, fault):
                continue
            objections = _objections(bench.modelled, after, self.target)
            if not objections and _mends(bench.modelled, after, self.target):
                yield candidate
            elif objections and stage < _MOST_STAGES:
                yield from self._on_the_model(bench, objections[0], candidate, stage + 1)

    def _tried(self, bench: Bench, candidate: Candidate, suspect: Verdict) -> Diagnosis | None:
        try:
            plan = bench.edited(candidate.edits)
            if (text := to_yaml(plan.pipeline)) in self.tried:
                return None
            self.tried.add(text)
            meaning.same_work(bench.plan, plan)
            meaning.affordable(bench.plan, plan, self.memory)
            after = bench.replay(plan, suspect)
            meaning.same_data(bench.modelled.own, after.own, candidate.resizes, self.remedy.narrows)
        except meaning.TooLarge as error:
            self.obstacle = f"The edit that might remove this needs {error}."
            return None
        except _UNUSABLE:
            return None
        return after

    def _proved(self, bench: Bench, candidate: Candidate) -> Repair | None:
        with contextlib.suppress(*_UNUSABLE):
            plan = bench.edited(candidate.edits)
            costs = meaning.same_work(bench.plan, plan) + meaning.affordable(bench.plan, plan, self.memory)
            subject, after = bench.written(candidate.edits)
            before = bench.baseline
            costs += meaning.same_data(before.own, after.own, candidate.resizes, self.remedy.narrows)
            if _mends(before, after, self.target) and not _objections(before, after, self.target):
                costs += filter(None, [candidate.cost])
                return Repair(candidate, tuple(costs), subject, before, after, bench.short)
        return None
