"""Gathers the evidence that the rules need, looking further than the recipe's loop where it must."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline_viz.analysis.measure import Measurement
from pipeline_viz.engines.census import take_census
from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.plan import limits
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.variants import with_epochs
from pipeline_viz.recipe import model as m
from pipeline_viz.rules import judge
from pipeline_viz.rules.evidence import Holdings, Stream
from pipeline_viz.rules.judge import Evidence, Fault
from pipeline_viz.rules.never_seen import epochs_to_be_sure
from pipeline_viz.traces import Header
from pipeline_viz.workflows.observe import observe
from pipeline_viz.workflows.prepare import fastest_engine

_ENOUGH_DRAWS = 600  # in distinct passes, for a statistical rule to tell a fault from chance
_MOST_EXTRA_EPOCHS = 12
_FURTHER_WORK = 5 * 10**7
_ONE_TRIAL_DRAWS = 10**6  # from here on, chance is too small to need more


@dataclass(frozen=True)
class Diagnosis:
    own: Evidence
    further: Evidence
    faults: list[Fault]  # every rule broken
    reported: list[Fault]  # one for each cause, less the ignored

    def same_as(self, fault: Fault) -> Fault | None:
        return next((each for each in self.faults if each.identity == fault.identity), None)


def trials_needed(plan: Plan, most: int = 4) -> int:
    return max(1, min(most, int(_ONE_TRIAL_DRAWS * 4 // max(1, limits.work(plan)))))


def diagnose(plan: Plan, seed: int, trials: int, suspect: Fault | None = None) -> Diagnosis:
    simulation = Simulation(plan, fastest_engine(plan), "cpu", seed, trials)
    return conclude(plan, simulation.header, observe(simulation, plan.recipe.name)[0], seed, suspect)


def conclude(
    plan: Plan | None,
    header: Header,
    measurements: Mapping[str, Sequence[Measurement]],
    seed: int,
    suspect: Fault | None = None,
) -> Diagnosis:
    """Once the recipe's own loop shows the `suspect`, there is no need to look further."""
    own: dict[str, Stream] = {}
    for info in header.streams:
        trials = measurements[info.name]
        holdings = _holdings(plan, info.name, seed, trials[0].population) if plan else None
        own[info.name] = Stream(info, header, trials, plan, holdings, own)
    settled = suspect is not None and suspect.shows_in(own)
    further = _look_further(plan, own, seed, header.trials) if plan and not settled else {}
    faults = judge.find_faults(own, further)
    return Diagnosis(
        own, further, faults, judge.one_for_each_cause(faults, plan.recipe.spec.ignore if plan else ())
    )


def _holdings(plan: Plan, stream: str, seed: int, population: int) -> Holdings:
    ops = [node.op for node in plan.streams[stream].upstream(m.Batch, m.Shard)]
    whole = unsharded = population
    if any(isinstance(op, m.Batch) and op.drop_remainder for op in ops):
        whole = unsharded = take_census(plan, stream, (seed, 0), remainders=True).population.size
    if plan.workers > 1 and any(isinstance(op, m.Shard) for op in ops) and whole < plan.facts.size:
        unsharded = take_census(plan, stream, (seed, 0), remainders=True, unsharded=True).population.size
    return Holdings(whole, unsharded)


def _look_further(plan: Plan, own: Evidence, seed: int, trials: int) -> Evidence:
    epochs = plan.loop.epochs
    affordable = int(_FURTHER_WORK * epochs // max(1, limits.work(plan)))
    wanted = max(_epochs_wanted(stream, epochs) for stream in own.values())
    longer = with_epochs(plan, min(wanted, max(2, affordable)))
    if longer.loop.epochs <= epochs:
        return {}
    simulation = Simulation(longer, fastest_engine(plan), "cpu", seed, trials_needed(longer, max(4, trials)))
    measurements, _ = observe(simulation, f"{plan.recipe.name}, further")
    header = simulation.header
    further: dict[str, Stream] = {}
    for info in header.streams:
        holdings = own[info.name].holdings
        further[info.name] = Stream(info, header, measurements[info.name], longer, holdings, further, epochs)
    return further


def _epochs_wanted(stream: Stream, epochs: int) -> int:
    if not stream.n or not stream.epochs.draws:
        return 0
    second = 2 if stream.passes < 2 or len(stream.header.streams) > 1 else 0
    if not stream.trains:
        return second
    evidence = len(stream.distinct_trials) * stream.epochs.draws / stream.header.workers
    enough = min(epochs + _MOST_EXTRA_EPOCHS, math.ceil(epochs * _ENOUGH_DRAWS / evidence))
    return max(second, enough, epochs_to_be_sure(stream))
