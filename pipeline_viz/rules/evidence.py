"""What a rule may know about one stream."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from pipeline_viz import model as m
from pipeline_viz.analysis import metrics
from pipeline_viz.analysis.epochs import EpochSummary
from pipeline_viz.analysis.measure import Measurement
from pipeline_viz.analysis.stats import Stat
from pipeline_viz.plan.graph import Kind, Node, Plan
from pipeline_viz.traces import Header, StreamInfo, Trace

_Op = TypeVar("_Op", bound=m.BaseOp)

# A deviation is beyond chance when chance would give it about once in 200,000 tries.
BEYOND_CHANCE = math.log(200_000)
BEYOND_CHANCE_SIGMAS = 4.5


# What an opaque op may change:
ORDER = m.Trait.REORDERS | m.Trait.GENERATES
COUNT = m.Trait.DROPS | m.Trait.MULTIPLIES | m.Trait.REGROUPS | m.Trait.GENERATES
ANY_DRAWS = ORDER | COUNT

Evidence = Mapping[str, "Stream"]  # every stream of one run


@dataclass(frozen=True)
class Unknown:
    """A rule could not be decided."""

    why: str

    @classmethod
    def because_of(cls, nodes: Iterable[Node]) -> "Unknown | None":
        """Names the first of these ops, if there is any."""
        return next((cls(f"depends on {mention(node)}, which is not modelled") for node in nodes), None)


@dataclass(frozen=True)
class FullRead:
    """The distinct samples in one read of the first trial, were it read another way."""

    with_remainders: int
    unsharded: int  # with remainders too


@dataclass(frozen=True, eq=False)
class Stream:
    info: StreamInfo
    header: Header
    trials: Sequence[Measurement]
    recipe_plan: Plan | None = None  # a log has no ops
    full_read: FullRead | None = None
    siblings: Evidence = field(default_factory=dict)  # with this one
    own_epochs: int | None = None  # the recipe's, where this run went further
    trace: Trace | None = None  # that these trials were read from
    is_measured: bool = False  # the draws are real ones, and the plan may not explain them
    restarted: "Stream | None" = None  # the same job with its restarts; this run has none

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def trains(self) -> bool:
        return self.info.role is m.Role.TRAINS

    @property
    def evaluates(self) -> bool:
        """In a script, predictions may be for anything. A recipe or a log has them to be scored."""
        return self.info.role is m.Role.EVALUATES or (not self.trains and not self.in_script)

    @property
    def in_script(self) -> bool:
        return self.info.call is not None

    @property
    def is_meant_to_train(self) -> bool:
        """It has a name such as ``training``, and no stream trains."""
        return m.TRAIN in self.name.lower() and not any(each.trains for each in self.siblings.values())

    def others(self, test: Callable[["Stream"], bool]) -> list["Stream"]:
        return [each for each in self.siblings.values() if each.name != self.name and test(each)]

    def trained_before(self) -> list["Stream"]:
        """The streams that the model has trained on when this one is read."""
        return self.others(lambda each: each.trains and each.info.phase <= self.info.phase)

    @property
    def first(self) -> Measurement:
        return self.trials[0]

    @property
    def epochs(self) -> EpochSummary:
        return self.first.epochs

    @property
    def n(self) -> int:
        return self.first.population

    @property
    def passes(self) -> int:
        return self.first.means.counts[Stat.COVERAGE]

    @property
    def step_size(self) -> int:
        return self.info.batch_size * self.header.workers

    @property
    def is_one_batch(self) -> bool:
        """Every step holds all the samples, so their order cannot matter, unless an op makes more of them."""
        return 1 < self.n <= self.step_size

    @property
    def draws_with_replacement(self) -> bool:
        """Real draws bring some samples back within an epoch, and much more often than others."""
        first, times = self.epochs.first, self.first.times[1:].nonzero()[0]
        if self.modelled or first.draws - first.distinct < max(2, self.header.workers):
            return False
        return bool(times[-1] - times[0] > 1)

    def worst_trial(self, damage: Callable[[Measurement], float]) -> int:
        return max(range(len(self.trials)), key=lambda trial: damage(self.trials[trial]))

    @cached_property
    def distinct_trials(self) -> list[Measurement]:
        """Identical trials count once against chance."""
        return list({trial.epochs.fingerprint: trial for trial in self.trials}.values())

    def mean(self, stat: Stat, otherwise: float = 0) -> float:
        value = metrics.mean(self.trials, stat)
        return otherwise if value is None else value

    def observations(self, stat: Stat) -> int:
        return sum(trial.means.counts[stat] for trial in self.distinct_trials)

    @property
    def has_ops(self) -> bool:
        return self.recipe_plan is not None and self.name in self.recipe_plan.streams

    @property
    def modelled(self) -> bool:
        """The draws come from the ops. Beside real draws, ops only say where to look."""
        return self.has_ops and not self.is_measured

    @property
    def plan(self) -> Plan:
        assert self.recipe_plan is not None
        return self.recipe_plan

    @property
    def node(self) -> Node:
        return self.plan.streams[self.name]

    def nodes(self, *kinds: Kind) -> list[Node]:
        """From the source down; none without ops."""
        return self.node.upstream(*kinds) if self.has_ops else []

    def ops(self, kind: type[_Op]) -> list[_Op]:
        return [node.op for node in self.nodes(kind) if isinstance(node.op, kind)]

    def opaque(self, traits: m.Trait, *, before: Node | None = None, after: Node | None = None) -> list[Node]:
        """The ops that are not modelled and may have one of these traits."""
        nodes = self.nodes(m.Opaque) if before is None else before.upstream(m.Opaque)
        return [node for node in nodes if node.traits & traits and (after is None or follows(node, after))]

    def obstacle(
        self, traits: m.Trait, *, before: Node | None = None, after: Node | None = None
    ) -> Unknown | None:
        """The first such op, unless the draws are real and so show what it does."""
        return Unknown.because_of(self.opaque(traits, before=before, after=after)) if self.modelled else None

    @property
    def unknown_steps(self) -> Unknown | None:
        """Why the loop's length is a guess, if it is."""
        return Unknown(self.reader.doubt) if self.has_ops and self.reader.doubt else None

    @cached_property
    def _written(self) -> Mapping[int, m.Op]:
        return {op.id: op for op in self.plan.pipeline.all_ops()}

    def written(self, node: Node) -> m.Op:
        """The op as the recipe has it: the shuffle of the files is written ``list_files``."""
        assert node.op is not None
        return self._written.get(node.op.id, node.op)

    @property
    def reader(self) -> m.Reader:
        return self.plan.readers[self.name]

    def site(self, *address: str) -> m.Provenance | None:
        """A key of the recipe. In a script, the loop and the stream are the call that reads it."""
        if not self.has_ops:
            return None
        call = self.reader.span if address[0] in ("loop", "streams", "ops") else None
        return m.Provenance(span=call or self.plan.pipeline.span(*address) or self.reader.span)

    @property
    def steps_site(self) -> m.Provenance | None:
        """Where the steps of an epoch are set."""
        return self.site("loop", "steps_per_epoch" if self.trains else "validation_steps")

    def blame(self, *suspects: Sequence[Node]) -> m.Provenance | None:
        """The last node of the first list that has any; failing that, the stream itself."""
        for nodes in suspects:
            if nodes:
                return nodes[-1].provenance
        if self.has_ops and not self.reader.span and ("streams", self.name) not in self.plan.pipeline.spans:
            return self.site("ops") if self.plan.pipeline.ops else self.site("source")
        return self.site("streams", self.name)

    def shuffles(self, node: Node | None = None) -> list[Node]:
        """Those, upstream of a node or in the whole stream, that can change the order."""
        found = self.nodes(m.Shuffle) if node is None else node.upstream(m.Shuffle)
        return [each for each in found if each.amount > 1 and each.extent.most > 1]

    def selections(self) -> list[Node]:
        """The ops that choose a subset by position."""
        return [node for node in self.nodes(m.Take, m.Skip, m.Shard) if not self.splits_workers(node)]

    def splits_workers(self, node: Node) -> bool:
        op = node.op
        if isinstance(op, m.Shard):
            return op.index is None and (self.header.workers > 1 or not op.num_shards)
        return isinstance(op, m.WorkerSlice)

    def deciding_shuffles(self) -> list[Node]:
        """The shuffles that decide which samples a selection gets."""
        return list(dict.fromkeys(each for node in self.selections() for each in self.shuffles(node)))


def reshuffles(node: Node) -> bool:
    return isinstance(node.op, m.Shuffle) and node.op.reshuffle_each_iteration


def follows(node: Node, earlier: Node) -> bool:
    """Whether the elements that reach `node` have passed through `earlier`."""
    return node is not earlier and earlier in node.upstream(m.BaseOp)


def is_full_shuffle(node: Node) -> bool:
    """It reshuffles, and its buffer holds a whole pass."""
    return reshuffles(node) and node.amount >= node.extent.once


def mention(node: Node) -> str:
    return "the source" if node.op is None else node.op.mention
