"""Metrics and findings over the values of one argument."""

import math
from collections.abc import Iterable, Mapping

from pipeline_viz import model as m
from pipeline_viz.analysis.metrics import summarise
from pipeline_viz.fixes.prices import OPEN_FILE_BYTES
from pipeline_viz.model.edits import Set
from pipeline_viz.model.loop import TRAIN
from pipeline_viz.plan import limits
from pipeline_viz.plan.build import build_plan
from pipeline_viz.plan.graph import Node, Plan
from pipeline_viz.plan.variants import shortened
from pipeline_viz.plan.work import work_of
from pipeline_viz.recipe.describe import describe_chain
from pipeline_viz.recipe.rewrite import rewrite, set_values
from pipeline_viz.results import Sweep, SweepPoint
from pipeline_viz.support import progress
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.workflows.diagnose import conclude, trials_needed
from pipeline_viz.workflows.observe import observe
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.prepare import plan_of
from pipeline_viz.workflows.simulate import simulate

_OP_OF: dict[str, type[m.BaseOp]] = {
    "buffer_size": m.Shuffle,
    "cycle_length": m.Interleave,
    "files": m.Interleave,
    "batch_size": m.Batch,
}
_RUNGS = 9
_RESOLUTION = 1.05
_LONG_JOB = 2 * 10**6


def sweep(
    plan: Plan,
    options: Options,
    vary: str = "buffer_size",
    values: Iterable[int] | None = None,
) -> Sweep:
    sample_bytes, memory = options.sample_bytes, options.memory
    values = [] if values is None else [int(value) for value in values]
    argument = _argument(vary)
    if memory is not None and sample_bytes is None:
        raise InputError("--memory needs --sample-bytes, the size of one sample in the buffer")
    sweeper = _Sweeper(plan, options, sample_bytes)
    current, largest = sweeper.bounds(argument)
    rungs = sorted(set(values or (*_ladder(largest), current)))
    points = {}
    with progress.track(plan.recipe.name, len(rungs) + 4) as advance:
        for value in rungs:
            points[value] = sweeper.measure(value, {argument: value})
            advance(1)
        high = next((value for value in rungs if not points[value].rules), None)
        low = max((value for value in rungs if high and value < high), default=None)
        while not values and high and low and (middle := _between(low, high)):
            points[middle] = sweeper.measure(middle, {argument: middle})
            low, high = (middle, high) if points[middle].rules else (low, middle)
            advance(1)
        best_fit, fit = sweeper.best_within(memory) if memory else (None, None)
    pipeline = plan.pipeline
    return Sweep(
        name=plan.recipe.name,
        chain=describe_chain((*pipeline.ops, *pipeline.streams[sweeper.stream]), plan.facts.size),
        stream=sweeper.stream,
        argument=argument,
        current=current,
        points=tuple(points[value] for value in sorted(points)),
        smallest_clean=high,
        engine=sweeper.engine,
        seed=options.seed,
        trials=sweeper.trials,
        memory_limit=memory,
        best_fit=best_fit,
        best_fit_rules=fit.rules if fit else (),
        notes=tuple(sweeper.notes),
    )


def _argument(word: str) -> str:
    word = word.lower().replace("-", "_")
    for argument in _OP_OF:
        if word in (argument, argument.split("_")[0]):
            return argument
    raise InputError(unknown("argument", word, _OP_OF))


def _rounded(value: float) -> int:
    return round(float(f"{value:.2g}"))


def _between(low: int, high: int) -> int | None:
    """A round value halfway, on a log scale, unless the two are close enough."""
    middle = _rounded(math.sqrt(low * high))
    return middle if low < middle < high and high > low * _RESOLUTION else None


def _ladder(largest: int, rungs: int = _RUNGS) -> list[int]:
    return [*(min(largest, _rounded(largest ** (rung / rungs))) for rung in range(rungs)), largest]


class _Sweeper:
    def __init__(self, plan: Plan, options: Options, sample_bytes: int | None) -> None:
        self.plan = plan
        self.options = options
        self.sample_bytes = sample_bytes
        self.stream = TRAIN if TRAIN in plan.streams else next(iter(plan.streams))
        self.long = work_of(plan) > _LONG_JOB and shortened(plan, 2).likely_draws < plan.likely_draws
        self.trials = options.trials or max(2, trials_needed(shortened(plan, 2) if self.long else plan))
        self.notes = dict.fromkeys(["Each value was run for two epochs or repeats."] if self.long else [])
        self.engine = options.engine

    def node(self, argument: str) -> Node:
        """The last op of the stream that has the argument."""
        kind = _OP_OF[argument]
        nodes = [node for node in self.plan.streams[self.stream].upstream(kind) if not node.extent.files]
        if not nodes:
            cause = f"{self.stream} has no {kind.name} op, so there is no {argument} to vary"
            raise InputError(cause, self.plan.recipe.origin.label)
        return nodes[0] if kind is m.Batch else nodes[-1]

    def bounds(self, argument: str) -> tuple[int, int]:
        """The recipe's own value, and the largest worth trying."""
        node, facts = self.node(argument), self.plan.facts
        available = max(1, math.ceil(node.input.extent.once))
        if argument == "files":
            return facts.files, max(facts.files, min(facts.size // 10, 16 * facts.files, 10_000), 1)
        if isinstance(node.op, m.Interleave):
            return node.op.cycle_length, min(available, limits.MAX_OPEN_FILES)
        if argument == "buffer_size":
            return node.amount, available
        return node.amount, min(max(1, available // 2), 16 * node.amount)

    def edited(self, arguments: Mapping[str, int]) -> Plan:
        recipe, changes = self.plan.recipe, []
        for name, value in arguments.items():
            if name == "files":
                return plan_of(set_values(recipe, "source", {name: value}))
            op = self.node(name).op
            assert op is not None
            changes.append(Set(op.id, {name: value}))
            if (
                name == "cycle_length"
                and isinstance(op, m.Interleave)
                and (op.num_parallel_calls or 0) > value
            ):
                changes.append(Set(op.id, {"num_parallel_calls": value}))
        return build_plan(rewrite(recipe, changes), self.plan.facts)

    def measure(self, value: int, arguments: Mapping[str, int]) -> SweepPoint:
        plan = self.edited(arguments)
        plan = shortened(plan, 2) if self.long else plan
        simulation = simulate(plan, self.options, self.trials, prefer_tensorflow=False)
        measurements, _ = observe(simulation, plan.recipe.name)
        diagnosis = conclude(plan, simulation, measurements, self.options.seed, self.options.ignore)
        self.engine = simulation.engine
        self.notes |= dict.fromkeys(simulation.notes)
        rules = dict.fromkeys(fault.rule.name for fault in diagnosis.reported if fault.severity != "note")
        stream = diagnosis.own[self.stream]
        return SweepPoint(value, summarise(stream.info, stream.trials), tuple(rules), self.memory(plan))

    def memory(self, plan: Plan) -> int | None:
        """Of one worker: the samples in its shuffle buffers, and a read buffer for each open file."""
        if self.sample_bytes is None:
            return None
        total = 0.0
        for node in plan.streams[self.stream].upstream(m.Shuffle, m.Interleave):
            if isinstance(node.op, m.Interleave):
                total += min(node.op.cycle_length, node.input.extent.likely) * OPEN_FILE_BYTES
            elif not node.extent.files:
                total += min(node.amount, node.extent.likely) * node.extent.batch_size * self.sample_bytes
        return math.ceil(total)

    def best_within(self, memory: int) -> tuple[dict[str, int], SweepPoint]:
        """For each cycle length, the largest buffer that still fits; of those, the nearest to the ideals."""
        assert self.sample_bytes is not None
        slot = self.sample_bytes * self.node("buffer_size").extent.batch_size
        choices: list[dict[str, int]] = [{}]
        if self.plan.streams[self.stream].upstream(m.Interleave):
            choices = [
                {"cycle_length": cycle} for cycle in sorted(set(_ladder(self.bounds("cycle_length")[1], 5)))
            ]
        fitting = []
        for choice in choices:
            spare = memory - (self.memory(self.edited(choice | {"buffer_size": 1})) or 0)
            if spare >= 0:
                arguments = {"buffer_size": min(1 + spare // slot, self.bounds("buffer_size")[1])} | choice
                fitting.append((arguments, self.measure(arguments["buffer_size"], arguments)))
        if not fitting:
            raise InputError(f"not even a buffer of one element fits in {memory:,} bytes")
        return min(fitting, key=lambda each: (len(each[1].rules), round(_distance_from_ideal(each[1]), 2)))


def _distance_from_ideal(point: SweepPoint) -> float:
    return sum(abs(each.value - each.ideal) / max(1, each.ideal) for each in point.summary.metrics.values())
