"""The TensorFlow engine, as the loop driver sees it."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline_viz.engines.driver import PARTNER, SAMPLE, carries_tags
from pipeline_viz.engines.schedule import Make
from pipeline_viz.engines.seeds import Build
from pipeline_viz.engines.tensorflow.ops import Datasets, tf
from pipeline_viz.model import Shuffle
from pipeline_viz.plan.graph import Plan
from pipeline_viz.support.errors import InputError
from pipeline_viz.traces import Steps

_BULK_DRAWS = 1 << 15  # a call into TensorFlow costs as much as a hundred draws
_PADDING = -2


class TensorFlow:
    """One trial. Afterwards `arrived_on` holds the device that the batches were really on."""

    def __init__(self, plan: Plan, entropy: tuple[int, int], device: str) -> None:
        self.plan = plan
        self.entropy = entropy
        self.device = device
        self.arrived_on = device
        self._op_seeds: dict[tuple[int, int], random.Random] = {}  # by worker and start
        self._built: dict[tuple[int, int], Datasets] = {}

    def build(self, worker: int, make: Make) -> "_Drains":
        build = Build(self.plan, self.entropy, worker, make.epoch, make.start)
        process = worker, make.start
        op_seeds = self._op_seeds.setdefault(process, random.Random(build.global_seed or 0))
        last = self._built.get(process)
        lasting = {node: last.of[node] for node in self.plan.nodes if last and node.provenance.built_once}
        with _global_seed(build.global_seed, op_seeds), tf.device("cpu:0"), _failures_of(self.plan):
            datasets = Datasets(build, self.plan.nodes, 0, self.plan.facts.size, lasting=lasting)
            for node in [] if last else self.plan.nodes:
                for _ in range(node.provenance.passes_used if isinstance(node.op, Shuffle) else 0):
                    iter(datasets.of[node])
        self._built[process] = datasets
        return _Drains(self, datasets)


@contextlib.contextmanager
def _global_seed(seed: int | None, op_seeds: random.Random) -> Iterator[None]:
    """Be in a worker's process, where ``tf.random.set_seed(seed)`` was called.

    Calling it would wipe the random state of the program that uses us, and of the other workers.
    """
    from tensorflow.python.eager import context

    process = context.context()
    saved = process._seed, getattr(process, "_rng", None)
    process._seed, process._rng = seed, op_seeds
    try:
        yield
    finally:
        process._seed, process._rng = saved


@contextlib.contextmanager
def _failures_of(plan: Plan) -> Iterator[None]:
    try:
        yield
    except tf.errors.OpError as error:
        raise InputError(f"TensorFlow failed: {error.message}", plan.recipe.origin.label) from None


class _Drains:
    def __init__(self, engine: TensorFlow, datasets: Datasets) -> None:
        self.engine = engine
        self.datasets = datasets
        self._drains: dict[tuple[str, int | None], Any] = {}

    def open(self, stream: str, most_steps: int | None) -> "_Cursor":
        # TensorFlow optimises a dataset once, however often it is read.
        if (stream, most_steps) not in self._drains:
            self._drains[stream, most_steps] = self._drain(stream, most_steps)
        with _failures_of(self.engine.plan):
            return _Cursor(self.engine, iter(self._drains[stream, most_steps]))

    def _drain(self, stream: str, most_steps: int | None) -> Any:
        """Many steps at a time, and never one that the loop would not take: that could use up seeds."""
        node = self.engine.plan.streams[stream]
        dataset = self.datasets.of[node]
        with tf.device("cpu:0"):
            if most_steps is not None:
                dataset = dataset.take(most_steps)
            padding = tuple(tf.constant(_PADDING, tf.int64) for _ in dataset.element_spec)
            dataset = dataset.padded_batch(
                max(1, _BULK_DRAWS // node.extent.batch_size), padding_values=padding
            )
        if self.engine.device == "cpu:0":
            return dataset
        return dataset.apply(tf.data.experimental.prefetch_to_device(f"/{self.engine.device}", 1))


class _Cursor:
    def __init__(self, engine: TensorFlow, iterator: Any) -> None:
        self.engine = engine
        self.iterator = iterator
        self.width = 3 if carries_tags(engine.plan) else 1
        self.held = Steps(np.empty((0, self.width), np.int32), np.empty(0, np.int64))

    def read(self, steps: int) -> Steps:
        parts = [self.held]
        while sum(len(part.sizes) for part in parts) < steps and (part := self._fetch()):
            parts.append(part)
        rows, sizes = np.concatenate([p.rows for p in parts]), np.concatenate([p.sizes for p in parts])
        draws = sizes[:steps].sum()
        self.held = Steps(rows[draws:], sizes[steps:])
        return Steps(rows[:draws], sizes[:steps])

    def _fetch(self) -> Steps | None:
        label = self.engine.plan.recipe.origin.label
        with _failures_of(self.engine.plan):
            tensors = next(self.iterator, None)
        if tensors is None:
            return None
        self.engine.arrived_on = tensors[SAMPLE].backing_device.rpartition("device:")[2].lower()
        columns = [tensor.numpy().reshape(len(tensor), -1) for tensor in tensors]
        if self.width == 1 and not np.array_equal(columns[SAMPLE], columns[PARTNER]):
            raise InputError("TensorFlow delivered images with labels that are not their own", label)
        real = columns[SAMPLE] != _PADDING
        rows = np.stack([column[real] for column in columns[: self.width]], axis=1)
        return Steps(rows.astype(np.int32), real.sum(axis=1))

    def close(self) -> None:
        self.iterator = None
