"""The replay engine, as the loop driver sees it."""

import random
from collections.abc import Iterator, Mapping

from pipeline_viz.engines.driver import carries_tags, drive
from pipeline_viz.engines.replay import in_bulk, sharing
from pipeline_viz.engines.replay.ops import open_node
from pipeline_viz.engines.replay.scope import Scope, Tap, TrialState
from pipeline_viz.engines.replay.stages import Background
from pipeline_viz.engines.schedule import Make
from pipeline_viz.engines.seeds import Build
from pipeline_viz.plan import memory
from pipeline_viz.plan.graph import Node, Plan
from pipeline_viz.traces import Event, Steps


def check_memory(plan: Plan, trials: int) -> None:
    memory.check_memory(plan, trials, bytes_per_element=0, bytes_per_draw=36 if carries_tags(plan) else 10)


class Replay:
    """One trial. Afterwards `races` holds the ops whose order TensorFlow leaves to read-ahead."""

    def __init__(
        self, plan: Plan, entropy: tuple[int, int], strict: bool = True, tap: Tap | None = None
    ) -> None:
        self.plan = plan
        self.entropy = entropy
        self._run = TrialState(3 if tap or carries_tags(plan) else 1, strict, tap=tap)
        self._op_seeds: dict[tuple[int, int], random.Random] = {}  # by worker and start
        self._scopes: dict[tuple[int, int], Scope] = {}

    @property
    def races(self) -> set[Node]:
        return self._run.races

    @property
    def pulls(self) -> int:
        return self._run.pulls

    def events(self, step_limits: Mapping[str, int | None]) -> Iterator[Event]:
        if self._run.tap is None and in_bulk.has_short_epochs(self.plan):
            return in_bulk.short_epochs(self.plan, self.build(0, Make(0, 0)).scope)
        return drive(self.plan, self.build, step_limits)

    def build(self, worker: int, make: Make) -> "_Datasets":
        build = Build(self.plan, self.entropy, worker, make.epoch, make.start)
        process = worker, make.start
        op_seeds = self._op_seeds.setdefault(process, random.Random(build.global_seed or 0))
        self._scopes[process] = Scope.of_build(self._run, build, op_seeds, self._scopes.get(process))
        return _Datasets(self._scopes[process])


class _Datasets:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def open(self, stream: str, most_steps: int | None) -> "_Cursor":
        plan = self.scope.plan
        node = plan.streams[stream]
        if not plan.restarts(stream) and most_steps is not None:
            # This iterator reads ahead while the other streams run, so they meet on what they share.
            others = {
                each
                for name in plan.streams
                if name != stream and plan.readers[name].phase == plan.readers[stream].phase
                for each in sharing.stateful(plan.streams[name])
            }
            for each in others.intersection(sharing.changed_by_reading(node)):
                self.scope.race(each)
        source = open_node(node, self.scope)
        return _Cursor(Background(node, source, sharing.PREFETCH_DEPTH, sharing.GROWN_DEPTH))


class _Cursor:
    def __init__(self, iterator: Background) -> None:
        self.iterator = iterator

    def read(self, steps: int) -> Steps:
        block = self.iterator.pull(steps)
        return Steps(block.rows, block.sizes())

    def close(self) -> None:
        self.iterator.close()
