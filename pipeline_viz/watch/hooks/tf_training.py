"""Training by hand in TensorFlow: gradients, and the user's `tf.function`s."""

import functools
import importlib
import inspect
from typing import Any

import numpy as np

from pipeline_viz.watch.guard import Stopped
from pipeline_viz.watch.guard.wrapping import Function, wrap
from pipeline_viz.watch.watcher import Watcher


def install(tf: Any, watcher: Watcher) -> None:
    traced: list[Any] = []  # the weights of the latest gradient
    trains: dict[Any, list[Any]] = {}  # functions that run as graphs, where no hook is reached again

    def note_gradient(sources: Any) -> None:
        # A gradient for the input, as in a saliency map or an attack, trains nothing.
        weights = [variable(each) for each in tf.nest.flatten(sources)]
        if watcher.is_on and (weights := [each for each in weights if isinstance(each, tf.Variable)]):
            traced[:] = weights
            watcher.trained(weights)

    def on_tape(
        original: Function, tape: Any, /, target: Any, sources: Any, *args: Any, **kwargs: Any
    ) -> Any:
        note_gradient(sources)
        return original(tape, target, sources, *args, **kwargs)

    def in_graph(original: Function, /, ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
        note_gradient(xs)
        return original(ys, xs, *args, **kwargs)

    def call(original: Function, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """The user's functions run as plain Python, which shows their loops and spares the tracing."""
        if not (watcher.is_on and tf.executing_eagerly()):
            return original(function, *args, **kwargs)
        if not _is_users(function.python_function, watcher):
            return call_graph(original, function, args, kwargs)
        args, kwargs = tf.nest.map_structure(
            lambda value: tf.constant(value) if isinstance(value, np.ndarray) else value, (args, kwargs)
        )
        return function.python_function(*args, **kwargs)

    def call_graph(original: Function, function: Any, args: Any, kwargs: Any) -> Any:
        if function in trains:
            watcher.trained(trains[function])
        traced.clear()
        result = original(function, *args, **kwargs)
        if traced:
            trains[function] = list(traced)
        return result

    def run_session(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if watcher.is_on and tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.TRAIN_OP):
            raise Stopped("training in a TensorFlow 1 session cannot be watched")
        return original(*args, **kwargs)

    wrap(tf.GradientTape, "gradient", on_tape)
    wrap(tf, "gradients", in_graph)
    wrap(tf.compat.v1.Session, "run", run_session)
    functions = importlib.import_module("tensorflow.python.eager.polymorphic_function.polymorphic_function")
    wrap(functions.Function, "__call__", call)


def variable(weight: Any) -> Any:
    """The backend's own variable, which a Keras variable wraps."""
    return (
        weight._value if type(weight).__module__.startswith("keras") and hasattr(weight, "_value") else weight
    )


def _is_users(function: Any, watcher: Watcher) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or "gradients" in code.co_names:  # tf.gradients works only in a graph
        return False
    return watcher.code.owns(code.co_filename) or code.co_name == "train_step"
