"""Ops and recipes as text: YAML to store, and short chains to read."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pipeline_viz.recipe import model as m
from pipeline_viz.recipe.values import AUTOTUNE, Seed, Share, resolve

_WIDTH = 100


def flow(value: Any) -> str:
    """An op, a model or plain data as one line of YAML."""
    if isinstance(value, m.BaseOp):
        arguments = _op_value(value)
        return value.name if arguments is None else f"{value.name}: {flow(arguments)}"
    if isinstance(value, m.Model):
        return flow(given(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, bool) or value is None:
        return json.dumps(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, int | float | Share | Seed):
        return str(value)
    plain = re.fullmatch(r"[\w/][\w./*%+ -]*(?<! )", value) and value.lower() not in ("null", "none")
    return str(value) if plain else json.dumps(value, ensure_ascii=not value.isprintable())


def to_yaml(spec: m.Spec) -> str:
    """A whole recipe, an op to a line."""
    lines: list[str] = []
    for key, value in given(spec).items():
        if key in ("ops", "streams"):
            lines += _block(key, value, "")
        elif value != m.Loop():
            lines.append(f"{key}: {flow(value)}")
    return "\n".join(lines) + "\n"


def given(model: m.Model) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    fields = type(model).model_fields
    return {name: value for name, value in model if name != "site" and value != fields[name].default}


def _op_value(op: m.BaseOp) -> Any:
    arguments = given(op)
    if isinstance(op, m.Zip | m.Concatenate):
        return op.datasets
    if arguments.get("num_parallel_calls") == AUTOTUNE:
        arguments["num_parallel_calls"] = "autotune"
    if list(arguments) == op.arguments()[:1] and not isinstance(op, m.Map | m.ListFiles | m.Mix | m.Filter):
        return next(iter(arguments.values()), None)
    return arguments or None


def _block(key: str, value: Any, indent: str) -> list[str]:
    if isinstance(value, Mapping):
        inner = [line for name, item in value.items() for line in _block(flow(name), item, indent + "  ")]
    elif isinstance(value, tuple) and value and isinstance(value[0], m.BaseOp):
        inner = [line for op in value for line in _block_op(op, indent + "  ")]
    else:
        return [f"{indent}{key}: {flow(value)}"]
    return [f"{indent}{key}:", *inner]


def _block_op(op: m.BaseOp, indent: str) -> list[str]:
    line = f"{indent}- {flow(op)}"
    if len(line) <= _WIDTH or not op.chains():
        return [line]
    return [f"{indent}- {op.name}:", *_block(op.name, _op_value(op), indent + "  ")[1:]]


def describe(op: m.Op, size: int | None = None) -> str:
    """An op as it reads in a title, such as ``shuffle(50)``. With a size, shares are worked out."""
    if isinstance(op, m.Zip | m.Concatenate):
        return f"{op.name}({_describe_chains(op.datasets, size)})"
    parts = []
    for name, value in given(op).items():
        if name in ("ops", "datasets"):
            parts.append(_describe_chains(op.chains(), size))
        elif value is True:
            parts.append(name)
        else:
            bare = name == op.arguments()[0] and not isinstance(op, m.ListFiles | m.Filter)
            parts.append(("" if bare else f"{name}=") + _describe_value(value, size))
    return f"{op.name}({', '.join(parts)})" if parts else op.name


def _describe_value(value: Any, size: int | None) -> str:
    if isinstance(value, Share) and size is not None:
        value = resolve(value, size)
    if type(value) is int:
        return f"{value:,}" if value >= 10_000 else str(value)
    return flow(value)


def _describe_chains(chains: Mapping[str, tuple[m.Op, ...]], size: int | None) -> str:
    return "; ".join(f"{name}: {describe_chain(ops, size)}" for name, ops in chains.items())


def describe_chain(ops: tuple[m.Op, ...], size: int | None = None) -> str:
    return " → ".join(describe(op, size) for op in ops) or "as stored"


def describe_loop(spec: m.Spec) -> str:
    """The workers and the loop in a few words; empty where both are the default."""
    loop = spec.loop
    parts = [
        f"{spec.workers} workers" if spec.workers > 1 else "",
        f"{loop.epochs:,} epochs" if loop.epochs > 1 else "",
        f"{loop.steps_per_epoch:,} steps an epoch" if loop.steps_per_epoch else "",
        {"fresh": "", "continue": "one iterator throughout", "rebuild": "rebuilt each epoch"}[loop.iterator],
        f"global seed {spec.global_seed}" if spec.global_seed else "",
    ]
    return ", ".join(filter(None, parts))
