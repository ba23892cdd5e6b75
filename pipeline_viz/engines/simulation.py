"""A plan and an engine, as a trace."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from pipeline_viz import model as m
from pipeline_viz.engines.census import Census, take_census
from pipeline_viz.engines.driver import drive
from pipeline_viz.engines.replay import engine as replay
from pipeline_viz.engines.replay import sharing
from pipeline_viz.engines.replay.refusals import refusal
from pipeline_viz.plan.graph import Node, Plan
from pipeline_viz.plan.memory import check_memory
from pipeline_viz.support import compiled, progress
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import Event, Header, Population, StreamInfo

Engine = Literal["tensorflow", "replay"]
SMALL_JOB_DRAWS = 200_000  # over all trials


class Simulation:
    def __init__(
        self, plan: Plan, engine: Engine, device: str = "cpu", seed: int = 0, trials: int = 1
    ) -> None:
        self.plan = plan
        self.engine = engine
        self.seed = seed
        self.trials = trials
        self.device = "cpu"
        self.pulls = 0  # of replay's iterators, in all the trials read so far
        self._wanted_device = device
        self._races: set[Node] = set()
        if engine == "tensorflow":
            check_memory(plan, trials, bytes_per_element=300, bytes_per_draw=24)
            if plan.likely_draws * trials > SMALL_JOB_DRAWS and (refused := refusal(plan)):
                cause = refused.cause.partition(";")[0]
                progress.announce(
                    f"{plan.recipe.origin.label}: {cause}, so TensorFlow draws, about 100 times slower"
                )
        elif device not in ("auto", "cpu"):
            raise InputError(f"replay runs on the CPU; use --engine tensorflow with --device {device}")
        elif refused := refusal(plan):
            raise refused
        else:
            replay.check_memory(plan, trials)
        compiled.expect(2 * plan.likely_draws * trials)

    @cached_property
    def _first_census(self) -> dict[str, Census]:
        return {stream: take_census(self.plan, stream, (self.seed, 0)) for stream in self.plan.streams}

    @cached_property
    def step_limits(self) -> dict[str, int | None]:
        """For each stream, the steps of an epoch; None for until the data ends."""
        return {name: self.plan.step_limit(name) or self._two_passes(name) for name in self.plan.streams}

    def _two_passes(self, stream: str) -> int | None:
        extent = self.plan.streams[stream].extent
        if not extent.endless:
            return None
        census = self._first_census[stream]
        steps = (
            math.ceil(2 * census.most_draws / extent.batch_size)
            if extent.straddles
            else 2 * census.most_steps
        )
        return max(1, steps)

    @cached_property
    def header(self) -> Header:
        plan = self.plan
        streams = tuple(
            StreamInfo(
                name,
                node.extent.batch_size,
                self._epochs_are_passes(name),
                plan.restarts(name),
                plan.step_limit(name),
                plan.readers[name].role,
                plan.readers[name].phase,
                plan.readers[name].call,
            )
            for name, node in plan.streams.items()
        )
        return Header(plan.facts, streams, plan.workers, self.trials, plan.likely_draws)

    def _epochs_are_passes(self, stream: str) -> bool:
        extent, limit = self.plan.streams[stream].extent, self.step_limits[stream]
        if limit is None or not self.plan.restarts(stream):
            return limit is None and not extent.repeated
        step = extent.batch_size * self.plan.workers
        whole = self._first_census[stream].draws
        excess = limit * step - whole
        # steps_per_epoch = size // batch_size means "once through", though it is part of a step short.
        return abs(excess) < min(step, whole / 4) or (excess >= 0 and not extent.repeated)

    def populations(self, trial: int) -> Mapping[str, Population]:
        if trial == 0:
            return {stream: census.population for stream, census in self._first_census.items()}
        return {
            name: take_census(self.plan, name, (self.seed, trial)).population for name in self.plan.streams
        }

    def events(self, trial: int) -> Iterator[Event]:
        if self.engine == "replay":
            return self._replay(trial)
        return self._tensorflow(trial)

    def _replay(self, trial: int) -> Iterator[Event]:
        engine = replay.Replay(self.plan, (self.seed, trial))
        yield from engine.events(self.step_limits)
        self._races |= engine.races
        self.pulls += engine.pulls

    def _tensorflow(self, trial: int) -> Iterator[Event]:
        if _needs_rehearsal(self.plan):
            for _ in self._replay(trial):
                pass
        from pipeline_viz.engines.tensorflow.startup import choose_device

        device = choose_device(self._wanted_device)
        from pipeline_viz.engines.tensorflow.engine import TensorFlow

        engine = TensorFlow(self.plan, (self.seed, trial), device)
        yield from drive(self.plan, engine.build, self.step_limits)
        self.device = engine.arrived_on.removesuffix(":0")

    @property
    def notes(self) -> tuple[str, ...]:
        plan = self.plan
        notes = [*plan.recipe.origin.notes, *plan.facts.notes]
        for name, node in plan.streams.items():
            if node.extent.endless and plan.step_limit(name) is None:
                each = " in each epoch" if plan.epochs(name) > 1 else ""
                notes.append(f"{name} never ends, so it was drawn for two passes{each}.")
        if all(reader.role is not m.Role.TRAINS for reader in plan.readers.values()):
            notes += [
                f"Only a stream called train trains, so {name} was judged as one that evaluates."
                for name in plan.streams
                if name.lower().startswith("train")
            ]
        shown = "the order with no read-ahead" if self.engine == "replay" else "one of the possible orders"
        consequence = f"No seed pins that order; this is {shown}."
        notes += [f"TensorFlow leaves the order to a race: {cause}. {consequence}" for cause in self.races]
        return tuple(dict.fromkeys(notes))

    @property
    def races(self) -> list[str]:
        """Why no seed pins the order, if none does. Final once the events have been read."""
        causes = [
            f"{op.mention} is not deterministic"
            for op in (node.op for node in self.plan.all_nodes(m.Map, m.Interleave))
            if isinstance(op, m.Map | m.Interleave) and op.num_parallel_calls and op.deterministic is False
        ]
        if first := min(self._races, key=lambda node: node.key, default=None):
            assert first.op is not None
            causes.append(f"read-ahead may or may not use up a pass of {first.op.mention}")
        return causes


def _needs_rehearsal(plan: Plan) -> bool:
    """Whether TensorFlow could hang, fail or race here. Replay finds that out in a hundredth of the time."""
    waits = any(node.input.extent.endless for node in plan.all_nodes(m.Filter, m.Interleave, m.WorkerSlice))
    nests = any(node.input.extent.batch for node in plan.all_nodes(m.Batch))
    return waits or nests or any(map(sharing.changed_by_reading, plan.streams.values()))
