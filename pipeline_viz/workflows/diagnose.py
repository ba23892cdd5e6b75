"""Gathers the evidence that the rules need, looking further than the recipe's loop where it must."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline_viz import model as m
from pipeline_viz.analysis.measure import Measurement
from pipeline_viz.engines.census import take_census
from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.variants import with_epochs, with_restart
from pipeline_viz.plan.work import work_of
from pipeline_viz.rules.evidence import Evidence, FullRead, Stream
from pipeline_viz.rules.judge import judge, one_for_each_cause
from pipeline_viz.rules.never_seen import epochs_to_be_sure
from pipeline_viz.rules.rule import Verdict
from pipeline_viz.traces import Trace
from pipeline_viz.workflows.observe import observe
from pipeline_viz.workflows.simulate import fastest_engine
from pipeline_viz.workflows.subjects import Subject

Measurements = Mapping[str, Sequence[Measurement]]

_ENOUGH_DRAWS = 600  # in distinct passes, for a statistical rule to tell a fault from chance
_MOST_EXTRA_EPOCHS = 12
_FURTHER_WORK = 5 * 10**7
_FURTHER_PULLS = 30_000  # of replay's iterators, beyond one for each draw
_TRIED_STARTS = 3  # of a script that is made to be resumed
_ONE_TRIAL_DRAWS = 10**6  # from here on, chance is too small to need more


@dataclass(frozen=True)
class Diagnosis:
    own: Evidence
    further: Evidence
    faults: list[Verdict]  # every rule broken
    reported: list[Verdict]  # one for each cause
    ignored: list[Verdict]  # as those, but of the rules that the user breaks on purpose
    not_checked: Mapping[str, str]  # by rule: what stood in its way, or the evidence that it lacked
    undecided: tuple[str, ...]  # the rules that something stood in the way of

    def same_as(self, fault: Verdict) -> Verdict | None:
        return next((each for each in self.faults if each.identity == fault.identity), None)


def trials_needed(plan: Plan, most: int = 4) -> int:
    return max(1, min(most, int(_ONE_TRIAL_DRAWS * 4 // max(1, work_of(plan)))))


def diagnose(
    subject: Subject, seed: int, trials: int, ignore: Sequence[str] = (), suspect: Verdict | None = None
) -> Diagnosis:
    trace = subject.recorded or _replay(subject.replayable("check"), seed, trials)
    return conclude(subject.plan, trace, observe(trace, subject.name)[0], seed, ignore, suspect)


def _replay(plan: Plan, seed: int, trials: int) -> Simulation:
    return Simulation(plan, fastest_engine(plan), "cpu", seed, trials)


def conclude(
    plan: Plan | None,
    trace: Trace,
    measurements: Measurements,
    seed: int,
    ignore: Sequence[str],
    suspect: Verdict | None = None,
) -> Diagnosis:
    """`ignore` adds to the recipe's own. Once the loop as given shows the `suspect`, it looks no further."""
    own = _evidence(plan, trace, measurements, seed)
    further: Evidence = {}
    if isinstance(trace, Simulation):
        own = _with_and_without_restarts(trace, own)
        if suspect is None or not suspect.shows_in(own):
            further = _look_further(next(iter(own.values())).plan, own, seed, trace.trials)
    judged = judge(own, further)
    names = (*ignore, *(plan.pipeline.ignore if plan else ()))
    causes = one_for_each_cause(judged.verdicts)  # an ignored verdict still explains the others of its cause
    return Diagnosis(
        own,
        further,
        faults=judged.verdicts,
        reported=[each for each in causes if each.rule.name not in names],
        ignored=[each for each in causes if each.rule.name in names],
        not_checked={rule: why for rule, why in judged.not_checked.items() if rule not in names},
        undecided=tuple(rule for rule in judged.undecided if rule not in names),
    )


def _evidence(plan: Plan | None, trace: Trace, measurements: Measurements, seed: int) -> dict[str, Stream]:
    streams: dict[str, Stream] = {}
    modelled = isinstance(trace, Simulation)
    for info in trace.header.streams:
        trials = measurements[info.name]
        full_read = _full_read(plan, info.name, seed, trials[0].population) if plan and modelled else None
        own_plan = plan if plan and info.name in plan.streams else None
        streams[info.name] = Stream(
            info, trace.header, trials, own_plan, full_read, streams, trace=trace, is_measured=not modelled
        )
    return streams


def _with_and_without_restarts(run: Simulation, own: dict[str, Stream]) -> dict[str, Stream]:
    """Restarts would look like other faults, so only one rule is shown them."""
    plan = run.plan

    def evidence_of(variant: Plan) -> dict[str, Stream]:
        other = _replay(variant, run.seed, run.trials)
        return _evidence(variant, other, observe(other, plan.recipe.name)[0], run.seed)

    if plan.loop.restart:
        steady, restarted = evidence_of(with_restart(plan, None)), own
    elif resumable := [name for name, reader in plan.readers.items() if reader.resumable]:
        epochs = max(1, plan.epochs(resumable[0]) // _TRIED_STARTS)
        every = max(1, epochs * math.ceil(plan.likely_steps(resumable[0])))
        steady, restarted = own, evidence_of(with_restart(plan, m.Restart(every=every)))
    else:
        return own
    joined: dict[str, Stream] = {}
    joined |= {
        name: replace(each, siblings=joined, restarted=restarted[name]) for name, each in steady.items()
    }
    return joined


def _full_read(plan: Plan, stream: str, seed: int, population: int) -> FullRead:
    ops = [node.op for node in plan.streams[stream].upstream(m.Batch, m.Shard, m.WorkerSlice)]
    whole = unsharded = population
    if any(isinstance(op, m.Batch) and op.drop_remainder for op in ops):
        whole = unsharded = take_census(plan, stream, (seed, 0), remainders=True).population.size
    if (
        plan.workers > 1
        and any(isinstance(op, m.Shard | m.WorkerSlice) for op in ops)
        and whole < plan.facts.size
    ):
        unsharded = take_census(plan, stream, (seed, 0), remainders=True, unsharded=True).population.size
    return FullRead(whole, unsharded)


def _look_further(plan: Plan, own: Evidence, seed: int, trials: int) -> Evidence:
    epochs = plan.loop.epochs
    affordable = int(_FURTHER_WORK * epochs // max(1, work_of(plan)))
    wanted = max(_epochs_wanted(stream, epochs) for stream in own.values())
    longer = with_epochs(plan, min(wanted, max(2, affordable)))
    if longer.loop.epochs <= epochs:
        return {}
    simulation = _replay(longer, seed, trials_needed(longer, max(4, trials)))
    measurements, _ = observe(simulation, f"{plan.recipe.name}, further")
    header = simulation.header
    further: dict[str, Stream] = {}
    for info in header.streams:
        trials_of, full_read = measurements[info.name], own[info.name].full_read
        further[info.name] = Stream(info, header, trials_of, longer, full_read, further, epochs, simulation)
    return further


def _epochs_wanted(stream: Stream, epochs: int) -> int:
    if not stream.n or not stream.epochs.draws:
        return 0
    second = 2 if stream.passes < 2 or len(stream.header.streams) > 1 else 0
    if not stream.trains:
        return second
    evidence = len(stream.distinct_trials) * stream.epochs.draws / stream.header.workers
    enough = min(epochs + _MOST_EXTRA_EPOCHS, math.ceil(epochs * _ENOUGH_DRAWS / evidence))
    return max(second, min(enough, _epochs_within_pulls(stream.trace, epochs)), epochs_to_be_sure(stream))


def _epochs_within_pulls(trace: Trace | None, epochs: int) -> int:
    """Where tiny passes nest in each other, a few draws cost seconds."""
    pulls = trace.pulls - trace.plan.likely_draws * trace.trials if isinstance(trace, Simulation) else 0
    return _FURTHER_PULLS * epochs // max(1, pulls)
