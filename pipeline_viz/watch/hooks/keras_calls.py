"""`fit`, `evaluate` and `predict` are noted and skipped."""

import ast
import copy
import importlib
import inspect
import os
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline_viz.model.loop import Role
from pipeline_viz.watch import origins
from pipeline_viz.watch.guard.wrapping import Function
from pipeline_viz.watch.hooks import keras_results, tf_distribute
from pipeline_viz.watch.hooks.tf_training import variable
from pipeline_viz.watch.jobs import Arrays
from pipeline_viz.watch.uses import Trainee, Use
from pipeline_viz.watch.watcher import Watcher

_LARGEST_COPY = 256 << 20  # bytes


def model_parts(model: Any) -> list[Any]:
    return [model, *map(variable, model.trainable_weights)]


def _given(original: Function, *args: Any, **kwargs: Any) -> dict[str, Any]:
    call = inspect.signature(original).bind(*args, **kwargs)
    call.apply_defaults()
    return call.arguments


class KerasCalls:
    def __init__(self, keras: Any, watcher: Watcher) -> None:
        self._keras = keras
        self._watcher = watcher
        self._inputs: dict[int, Any] = {}  # what each model was first fitted on
        self.saved: dict[str, Any] = {}  # the model that each path would by now hold
        self.latest: Any = None

    def fit(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        given, watcher = _given(original, model, *args, **kwargs), self._watcher
        model._assert_compile_called(
            "fit"
        ) if self._keras.__name__ == "keras" else model._assert_compile_was_called()
        callbacks = list(self._flatten(getattr(given["callbacks"], "callbacks", given["callbacks"])))
        is_first = id(model) not in self._inputs
        training, validation = self._split(given)
        self._inputs.setdefault(id(model), training)
        self.latest = model
        epochs = range(int(given["initial_epoch"]), int(given["epochs"]))
        if watcher.holds_batch():
            watcher.trained(model_parts(model))
        elif (places := watcher.code.places()) and epochs:
            use = self._use(
                model,
                training,
                "fit",
                Role.TRAINS,
                watcher.models.trainee(model_parts(model), places[0].span),
            )
            use.epochs, use.steps = len(epochs), _steps(given["steps_per_epoch"])
            use.shuffle = bool(given["shuffle"])
            use.callbacks = tuple(each for each in callbacks if self._is_users(each))
            backs_up = any(
                "BackupAndRestore" in kind.__name__ for each in callbacks for kind in type(each).__mro__
            )
            use.resumable = backs_up or (is_first and _resumes_blindly(use))
            watcher.cut_short()
            watcher.called(use)
            if validation is not None:
                scores = self._use(model, validation, "fit", Role.EVALUATES, *use.models)
                scores.validates, scores.steps = use, _steps(given["validation_steps"])
                watcher.called(scores)
        for callback in callbacks:
            if isinstance(getattr(callback, "filepath", None), str | os.PathLike):
                self.saved[os.fspath(callback.filepath)] = model
        return keras_results.history(self._keras, model, epochs, validation is not None, callbacks)

    def evaluate(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        given = _given(original, model, *args, **kwargs)
        self._watcher.cut_short()
        data = self._data(given["x"], given["y"], given["sample_weight"], given["batch_size"])
        self._note(model, data, "evaluate", Role.EVALUATES, given["steps"])
        return keras_results.scores(model, given["return_dict"])

    def predict(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        given, watcher = _given(original, model, *args, **kwargs), self._watcher
        if not watcher.is_cut_short:  # features that are to be trained on, or saved, must be real
            with watcher.aside():
                return original(model, *args, **kwargs)
        data = self._data(given["x"], None, None, given["batch_size"])
        self._note(model, data, "predict", Role.PREDICTS, given["steps"])
        with watcher.aside():
            return keras_results.predictions(self._keras, model, data, _steps(given["steps"]))

    def train_on_batch(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._watcher.trained(model_parts(model))
        return keras_results.scores(model, _given(original, model, *args, **kwargs)["return_dict"])

    def test_on_batch(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._watcher.cut_short()
        self._watcher.model_called(lambda: model_parts(model))
        return keras_results.scores(model, _given(original, model, *args, **kwargs)["return_dict"])

    def predict_on_batch(self, original: Function, model: Any, /, x: Any) -> Any:
        self._watcher.model_called(lambda: model_parts(model))
        with self._watcher.aside():
            if not self._watcher.is_cut_short:
                return original(model, x)
            return keras_results.predictions(self._keras, model, Arrays(x), None)

    def call(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._watcher.model_called(lambda: model_parts(model))
        return original(model, *args, **kwargs)

    def needs_weights(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`fit` would have built the model. That is put off until the script asks for it."""
        if not model.built and id(model) in self._inputs:
            with self._watcher.aside():
                keras_results.predictions(self._keras, model, self._inputs[id(model)], 1)
        return original(model, *args, **kwargs)

    def _note(self, model: Any, data: Any, call: str, role: Role, steps: Any) -> None:
        watcher = self._watcher
        if isinstance(data, Arrays) and watcher.holds_batch():
            watcher.model_called(lambda: model_parts(model))
        elif (owner := watcher.models.owner(model_parts(model))) and watcher.code.places():
            use = self._use(model, data, call, role, owner)
            use.steps = _steps(steps)
            given = use.places[0].call
            use.for_show = role is Role.PREDICTS and given is not None and ".take(" in ast.unparse(given)
            watcher.called(use)

    def _use(self, model: Any, data: Any, call: str, role: Role, trainee: Trainee) -> Use:
        watcher = self._watcher
        places = watcher.code.places()
        data, spread = tf_distribute.data_and_spread(data, getattr(model, "distribute_strategy", None))
        if isinstance(data, Arrays) and watcher.loops.running and role is not Role.PREDICTS:
            data = self._as_it_is_now(data)
        use = Use(data, role, call, places[0].span, places, watcher.loops.position(), next(watcher.moments))
        use.models, use.iterator, use.spread = frozenset([trainee]), "keras", spread
        if role is Role.TRAINS and use.position and isinstance(data, self._keras.utils.Sequence):
            with watcher.aside():  # it shows whether the loop has reordered the data since the last call
                use.first_batch = copy.deepcopy(data[0])
        return use

    def _as_it_is_now(self, arrays: Arrays) -> Arrays:
        """A loop may shuffle its arrays in place before the next call."""
        size = sum(getattr(each, "nbytes", 0) for each in self._flatten([arrays.x, arrays.y]))
        return copy.deepcopy(arrays) if 0 < size <= _LARGEST_COPY else arrays

    def _split(self, given: dict[str, Any]) -> tuple[Any, Any]:
        """The data that `fit` trains on, and that it validates on."""
        parts, validation = (given["x"], given["y"], given["sample_weight"]), given["validation_data"]
        size = given["batch_size"]
        validation_size = given["validation_batch_size"] or size
        if given["validation_split"] and validation is None:
            slicing = importlib.import_module("keras.src.trainers.data_adapters.array_slicing")
            head, tail = slicing.train_validation_split(parts, validation_split=given["validation_split"])
            return (
                replace(Arrays(*head), batch_size=size, split=True),
                replace(Arrays(*tail), batch_size=validation_size, split=True),
            )
        if validation is not None:
            x, y, weights = self._keras.utils.unpack_x_y_sample_weight(validation)
            validation = self._data(x, y, weights, validation_size)
        return self._data(*parts, size), validation

    def _data(self, x: Any, y: Any, weights: Any, batch_size: int | None) -> Any:
        x, y = self._as_arrays(x), self._as_arrays(y)
        leaves = self._flatten(x)
        if not origins.is_dataset(x) and all(hasattr(each, "shape") for each in leaves) and leaves:
            return Arrays(x, y, weights, batch_size)
        if isinstance(x, list | tuple | dict) or x is None:
            raise ValueError(f"Unrecognized data type: x={x!r:.200} (of type {type(x)})")  # as Keras says it
        return x

    def _as_arrays(self, given: Any) -> Any:
        """A list of numbers is one array. A list of arrays is a model's several inputs."""
        first = self._flatten(given[:1]) if isinstance(given, list) else []
        return np.asarray(given) if first and np.isscalar(first[0]) else given

    def _flatten(self, nested: Any) -> list[Any]:
        if isinstance(nested, dict):
            nested = list(nested.values())
        if isinstance(nested, list | tuple):
            return [leaf for each in nested for leaf in self._flatten(each)]
        return [] if nested is None else [nested]

    def _is_users(self, callback: Any) -> bool:
        file = getattr(sys.modules.get(type(callback).__module__), "__file__", "")
        return (
            self._watcher.code.owns(file)
            or type(callback).__name__ == "LambdaCallback"
            or (type(callback).__module__ == "__main__")
        )


def _steps(given: Any) -> int | None:
    return int(given) if given and given > 0 else None


def _resumes_blindly(use: Use) -> bool:
    """Whether `initial_epoch` is given, while the data is built without regard to it."""
    call = use.places[0].call
    values = [each.value for each in call.keywords if each.arg == "initial_epoch"] if call else []
    if not values or (isinstance(values[0], ast.Constant) and not values[0].value):
        return False
    names = {node.id for node in ast.walk(values[0]) if isinstance(node, ast.Name)}
    for dataset in origins.upstream(use.data):
        kind, built = type(dataset).__name__, origins.built(dataset)
        if "Skip" in kind and any("Repeat" in type(each).__name__ for each in origins.upstream(dataset)):
            return False
        if "Shuffle" in kind and built:
            calls = [place.call for place in built.places if place.call and place.call is not call]
            if any(getattr(node, "id", None) in names for each in calls for node in ast.walk(each)):
                return False
    return True
