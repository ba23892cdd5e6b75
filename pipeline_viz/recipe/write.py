"""Ops and pipelines as YAML."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from pipeline_viz import model as m
from pipeline_viz.model import edits
from pipeline_viz.model.values import AUTOTUNE, Seed, Share

_WIDTH = 100


def flow(value: Any) -> str:
    """An op, a model or plain data as one line of YAML."""
    if isinstance(value, m.BaseOp):
        arguments = _op_value(value)
        return value.name if arguments is None else f"{value.name}: {flow(arguments)}"
    if isinstance(value, m.Model):
        return flow(value.given())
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
    return str(value) if plain else "".join(map(_escaped, json.dumps(value, ensure_ascii=False)))


def _escaped(letter: str) -> str:
    """JSON would write a letter past 16 bits as two, which YAML does not join again."""
    if letter.isprintable():
        return letter
    return f"\\U{ord(letter):08x}" if ord(letter) > 0xFFFF else f"\\u{ord(letter):04x}"


def to_yaml(pipeline: m.Pipeline, notes: Sequence[str] = ()) -> str:
    """A whole recipe, an op to a line, under its notes as comments."""
    pipeline, copied = _with_copies_seeded(pipeline)
    lines = [line for note in (*notes, *copied) for line in comment(note)]
    for key, value in pipeline.given().items():
        if key in ("ops", "streams"):
            lines += _block(key, value, "")
        elif value != m.Loop():
            lines.append(f"{key}: {flow(value)}")
    return "\n".join(lines) + "\n"


def comment(text: str) -> list[str]:
    visible = "".join(letter if letter.isprintable() else " " for letter in text)
    return [f"# {line}" for line in textwrap.wrap(visible, 100)]


def _with_copies_seeded(pipeline: m.Pipeline) -> tuple[m.Pipeline, list[str]]:
    """YAML cannot say that only some streams share an op, so each gets a copy with the same seed."""
    uses = Counter(op.id for op in pipeline.all_ops() if op.id and isinstance(op, m.Shuffle | m.Mix))
    copied = [pipeline.op(id) for id, count in uses.items() if count > 1]
    unseeded = [op for op in copied if "seed" not in op.given()]
    seeds = [edits.Set(op.id, {"seed": Seed(number)}) for number, op in enumerate(unseeded, 1)]
    notes = [
        f"Only some of the datasets share one {op.name}, which a recipe cannot say. Each has a copy with the "
        "same seed, so the passes that they see can differ from the real ones."
        for op in copied
    ]
    return edits.apply(pipeline, seeds), list(dict.fromkeys(notes))


def _op_value(op: m.BaseOp) -> Any:
    arguments = op.given()
    if isinstance(op, m.Zip | m.Concatenate) and len(arguments) == 1:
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
