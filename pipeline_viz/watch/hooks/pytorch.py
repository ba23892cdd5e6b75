"""PyTorch's loaders, optimisers and modules."""

import importlib
import itertools
import os
from typing import Any

from pipeline_viz.watch.guard.wrapping import Function, wrap
from pipeline_viz.watch.hooks.common import note_where_built, watch_iter
from pipeline_viz.watch.watcher import Watcher


def install(torch: Any, watcher: Watcher) -> None:
    torch.manual_seed(watcher.request.seed)
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # two steps are not worth compiling
    note_where_built(torch.utils.data.DataLoader, watcher)
    watch_iter(torch.utils.data.DataLoader, watcher)
    _watch_training(torch, watcher)
    _watch_modules(torch, watcher)
    if torch.distributed.is_available():
        _stand_in_for_processes(torch, watcher)


def _watch_training(torch: Any, watcher: Watcher) -> None:
    has_optimiser = False

    def make_optimiser(original: Function, /, *args: Any, **kwargs: Any) -> None:
        nonlocal has_optimiser
        has_optimiser = True
        original(*args, **kwargs)

    def step(optimiser: Any, args: Any, kwargs: Any) -> None:
        if watcher.is_on:
            watcher.trained([weight for group in optimiser.param_groups for weight in group["params"]])

    def backward(original: Function, tensors: Any, /, *args: Any, **kwargs: Any) -> Any:
        if watcher.is_on and has_optimiser:
            watcher.computed_gradients()
        elif watcher.is_on:  # the script takes the step itself
            watcher.trained(_weights_under(tensors))
        return original(tensors, *args, **kwargs)

    wrap(torch.optim.Optimizer, "__init__", make_optimiser)
    importlib.import_module("torch.optim.optimizer").register_optimizer_step_pre_hook(step)
    wrap(torch.autograd, "backward", backward)


def _weights_under(loss: Any) -> list[Any]:
    """In a fixed order. None if an input is among them, as in an attack or a saliency map."""
    waiting, seen, leaves = [getattr(loss, "grad_fn", None)], set(), []
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            leaves += [node.variable] if hasattr(node, "variable") else []
            waiting += [each for each, _ in node.next_functions]
    return leaves if len({type(leaf) for leaf in leaves}) == 1 else []


def _watch_modules(torch: Any, watcher: Watcher) -> None:
    depth = 0

    def call(original: Function, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        nonlocal depth
        if not depth and watcher.is_on:
            watcher.model_called(lambda: itertools.chain([module], module.parameters()))
        depth += 1
        try:
            return original(module, *args, **kwargs)
        finally:
            depth -= 1

    def load(original: Function, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        models = watcher.models
        models.set_back(module.parameters())
        if models.latest and models.count == 1 and not models.owner(module.parameters()):
            models.count_as([module], models.latest)  # a checkpoint of the one model that there is
        return original(module, *args, **kwargs)

    def initialise(original: Function, weight: Any) -> Any:
        watcher.models.set_back([weight])
        return original(weight)

    wrap(torch.nn.Module, "__call__", call)
    wrap(torch.nn.Module, "load_state_dict", load)
    wrap(torch.nn.init, "_calculate_fan_in_and_fan_out", initialise)  # every `reset_parameters` comes by here


def _stand_in_for_processes(torch: Any, watcher: Watcher) -> None:
    def initialise(original: Function, *args: Any, **kwargs: Any) -> None:
        watcher.note("No process group is joined: the script runs as the only process.")
        fake = importlib.import_module("torch.testing._internal.distributed.fake_pg")
        torch.distributed.distributed_c10d.init_process_group(
            "fake", store=fake.FakeStore(), rank=0, world_size=1
        )

    wrap(torch.distributed, "init_process_group", initialise)
