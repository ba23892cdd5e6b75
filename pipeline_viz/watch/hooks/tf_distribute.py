"""Strategies run on this machine alone. What their workers would read is worked out afterwards."""

import importlib
import inspect
import weakref
from typing import Any

from pipeline_viz.watch.guard.wrapping import Function, silence, wrap
from pipeline_viz.watch.hooks import tf_data
from pipeline_viz.watch.hooks.common import watch_next
from pipeline_viz.watch.uses import Spread
from pipeline_viz.watch.watcher import Watcher

DEFAULT_WORKERS = 2
_distributed: "weakref.WeakKeyDictionary[Any, tuple[Any, Spread | None]]" = weakref.WeakKeyDictionary()


def install(tf: Any, watcher: Watcher) -> None:
    _stand_in_for_workers(tf, watcher)
    _stand_in_for_tpus(tf, watcher)
    _watch_distributed_datasets(tf, watcher)


def spread_by(strategy: Any, auto_shards: bool = True) -> Spread | None:
    workers = getattr(getattr(strategy, "extended", None), "stands_for_workers", 1)
    return Spread(workers, auto_shards) if workers > 1 else None


def data_and_spread(data: Any, strategy: Any) -> tuple[Any, Spread | None]:
    if type(data).__name__.startswith("DistributedDataset") and data in _distributed:
        return _distributed[data]
    return data, spread_by(strategy)


def _stand_in_for_workers(tf: Any, watcher: Watcher) -> None:
    def initialise(original: Function, extended: Any, resolver: Any, devices: Any) -> None:
        cluster = resolver.cluster_spec().as_dict()
        told = len(cluster.get("worker", ())) + len(cluster.get("chief", ()))
        extended.stands_for_workers = watcher.request.workers or told or DEFAULT_WORKERS
        if not (watcher.request.workers or told):
            watcher.note(
                f"The strategy does not tell its workers, so {DEFAULT_WORKERS} are assumed; "
                "give --workers to change that."
            )
        extended._initialize_local(resolver, devices=devices)

    def replicas(strategy: Any) -> int:
        """The script sizes its global batch by this. TensorFlow must see the replicas that there are."""
        frame = inspect.currentframe()
        is_users = frame and frame.f_back and watcher.code.owns(frame.f_back.f_code.co_filename)
        extended = strategy.extended
        return int(
            extended._num_replicas_in_sync * (getattr(extended, "stands_for_workers", 1) if is_users else 1)
        )

    module = importlib.import_module("tensorflow.python.distribute.collective_all_reduce_strategy")
    wrap(module.CollectiveAllReduceExtended, "_initialize_strategy", initialise)
    module.CollectiveAllReduceStrategy.num_replicas_in_sync = property(replicas)


def _stand_in_for_tpus(tf: Any, watcher: Watcher) -> None:
    class NoTpu:
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            watcher.note("No TPU is connected to: the script runs as on one device.")

        connect = classmethod(lambda cls, *args, **kwargs: cls())
        master = get_master = staticmethod(lambda *args, **kwargs: "")
        cluster_spec = staticmethod(lambda: tf.train.ClusterSpec({"worker": ["none"]}))

    tf.distribute.cluster_resolver.TPUClusterResolver = NoTpu
    silence(tf.config, "experimental_connect_to_cluster")
    silence(tf.tpu.experimental, "initialize_tpu_system")
    for module in (tf.distribute, tf.distribute.experimental):
        module.TPUStrategy = lambda *args, **kwargs: tf.distribute.OneDeviceStrategy("/cpu:0")


def _watch_distributed_datasets(tf: Any, watcher: Watcher) -> None:
    def distribute(original: Function, strategy: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        with watcher.aside():
            result = original(strategy, dataset, *args, **kwargs)
        if result is not dataset:
            _distributed[result] = dataset, spread_by(strategy)
        return result

    def from_function(
        original: Function, strategy: Any, dataset_fn: Function, *args: Any, **kwargs: Any
    ) -> Any:
        spread = spread_by(strategy, auto_shards=False)
        workers = spread.workers if spread else 1
        dataset = dataset_fn(tf.distribute.InputContext(workers, 0, workers * strategy.num_replicas_in_sync))
        with watcher.aside():
            result = original(strategy, lambda context: dataset, *args, **kwargs)
        if result is not dataset:
            _distributed[result] = dataset, spread
        return result

    def open_iterator(original: Function, distributed: Any) -> Any:
        if not (watcher.sees_data and tf.executing_eagerly() and distributed in _distributed):
            return original(distributed)
        with watcher.aside():
            iterator = original(distributed)
        dataset, spread = _distributed[distributed]
        watcher.opened(iterator, dataset, tf_data.length(dataset), spread)
        return iterator

    base = importlib.import_module("tensorflow.python.distribute.distribute_lib").StrategyBase
    wrap(base, "experimental_distribute_dataset", distribute)
    wrap(base, "distribute_datasets_from_function", from_function)
    inputs = importlib.import_module("tensorflow.python.distribute.input_lib")
    for kind in (inputs.DistributedDataset, inputs.DistributedDatasetsFromFunction):
        wrap(kind, "__iter__", open_iterator)
    for method in ("get_next", "get_next_as_optional"):
        watch_next(inputs.DistributedIteratorBase, method, watcher, tf.errors.OutOfRangeError)
