"""A model that was never trained is not worth the time to save. Loading it gives the model itself."""

import importlib
import os
from pathlib import Path
from typing import Any

from pipeline_viz.watch.guard.wrapping import Function
from pipeline_viz.watch.hooks.common import while_watching
from pipeline_viz.watch.hooks.keras_calls import KerasCalls, model_parts
from pipeline_viz.watch.watcher import Watcher


class SavedModels:
    def __init__(self, keras: Any, watcher: Watcher, calls: KerasCalls) -> None:
        self._keras = keras
        self._watcher = watcher
        self._calls = calls

    def install(self) -> None:
        keras, watcher = self._keras, self._watcher
        for name in ("save", "save_weights", "export"):
            while_watching(keras.Model, name, self._save, watcher)
        while_watching(keras.Model, "load_weights", self._load_weights, watcher)
        while_watching(keras.Model, "set_weights", self._set_weights, watcher)
        modules = [keras.models, keras.saving]
        if keras.__name__ == "keras" and hasattr(keras, "_tf_keras"):
            modules.append(importlib.import_module("keras._tf_keras.keras.models"))
        for module in modules:
            while_watching(module, "load_model", self._load_model, watcher)
            while_watching(module, "save_model", self._save, watcher)

    def _save(self, original: Function, model: Any, filepath: Any, *args: Any, **kwargs: Any) -> Any:
        if self._watcher.is_cut_short and isinstance(filepath, str | os.PathLike):
            self._calls.saved[os.fspath(filepath)] = model
            if not self._watcher.request.allow_writes:
                return None
        return original(model, filepath, *args, **kwargs)

    def _load_model(self, original: Function, filepath: Any, *args: Any, **kwargs: Any) -> Any:
        saved = self._held_at(filepath)
        return original(filepath, *args, **kwargs) if saved is None else saved

    def _load_weights(self, original: Function, model: Any, filepath: Any, *args: Any, **kwargs: Any) -> Any:
        models = self._watcher.models
        saved = self._held_at(filepath)
        models.set_back(model_parts(model))
        if saved is None:
            return original(model, filepath, *args, **kwargs)
        if saved is not model and (owner := models.owner(model_parts(saved))):
            models.count_as([model], owner)
        return None

    def _set_weights(self, original: Function, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._watcher.models.set_back(model_parts(model))
        return self._calls.needs_weights(original, model, *args, **kwargs)

    def _held_at(self, filepath: Any) -> Any:
        if not isinstance(filepath, str | os.PathLike):
            return self._calls.latest if filepath is None else None
        if os.fspath(filepath) in self._calls.saved:
            return self._calls.saved[os.fspath(filepath)]
        # A checkpoint's name may hold its epoch, so a file that is missing may be one that `fit` would write.
        return None if Path(filepath).exists() else self._calls.latest
