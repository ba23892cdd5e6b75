"""Numbers and facts in the words that figures, their alt text and the report share."""

from collections.abc import Sequence

from pipeline_viz.analysis.grids.types import StreamGrid
from pipeline_viz.results import Evaluation
from pipeline_viz.traces import RACE

HEADINGS = {
    "footprint": "Which samples each step drew",
    "cumulative": "How often each sample has been seen so far",
    "classes": "The classes in each batch",
}
METRIC_MEANINGS = {
    "coverage": "share of samples in a pass",
    "order_correlation": "with the stored order",
    "batch_spread": "of the ids in a batch",
    "neighbours_together": "stored pairs in one batch",
    "batch_mates_repeated": "pairs that meet again",
    "epoch_correlation": "of consecutive passes",
    "label_entropy": "of a batch, in bits",
}
_SUFFIXES = {10**9: "G", 10**6: "M", 10**3: "k"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s")


def short_numbers(values: Sequence[float]) -> list[str]:
    """Labels for one axis: 250k and 1.2M where that loses nothing, and otherwise every digit."""
    units = [next((unit for unit in _SUFFIXES if value >= unit), 1) for value in values]
    pairs = list(zip(values, units, strict=True))
    if max(values, default=0) >= 20_000 and all(value * 100 % unit == 0 for value, unit in pairs):
        return [f"{value / unit:g}{_SUFFIXES.get(unit, '')}" for value, unit in pairs]
    return [f"{int(value):,}" if value == int(value) else f"{value:g}" for value in values]


def byte_size(size: float) -> str:
    for unit, suffix in ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if size >= unit:
            return f"{size / unit:,.0f} {suffix}" if size >= 100 * unit else f"{size / unit:.3g} {suffix}"
    return f"{size:g} B"


def metric_name(key: str) -> str:
    return key.replace("_", " ")


def cell_size(grid: StreamGrid) -> str:
    return f"{counted(grid.samples.width, 'sample')} × {counted(grid.steps.width, 'step')}"


def source_facts(evaluation: Evaluation) -> list[str]:
    facts = evaluation.header.facts
    parts = [
        counted(facts.size, "sample"),
        counted(len(facts.class_names), "class") if facts.labels is not None else "",
        counted(facts.files, "file") if facts.files > 1 else "",
        evaluation.loop,
    ]
    return [part for part in parts if part]


def stream_facts(grid: StreamGrid) -> str:
    totals = grid.totals
    if not totals.draws:
        return "no draws"
    return f"{counted(totals.draws, 'draw')} in {counted(totals.steps, 'step')}"


def provenance(runs: Sequence[tuple[str, int]]) -> str:
    """Where pairs of an engine and a seed came from. Recorded draws owe nothing to a seed."""
    recorded = {"log": "draws from a log", "iterable": "draws from an iterable"}
    parts = [recorded.get(engine, f"{engine} engine, seed {seed}") for engine, seed in runs]
    return " · ".join(["pipeline-viz", *dict.fromkeys(parts)])


def caveats(evaluations: Sequence[Evaluation]) -> list[str]:
    """What a picture must say for itself, far from the terminal that printed the notes."""
    raced = [each.name for each in evaluations if any(note.startswith(RACE) for note in each.notes)]
    whose = f" of {', '.join(raced)}" if len(evaluations) > 1 else ""
    return [f"No seed pins the order{whose}: TensorFlow leaves it to a race."] if raced else []


def chain_ops(chain: str) -> list[str]:
    """Split at the arrows outside brackets, so that an op keeps its branches."""
    ops: list[str] = []
    depth = 0
    for part in chain.split(" → ") if chain else ():
        ops.append(f"{ops.pop()} → {part}" if depth > 0 else part)
        depth += sum(map(part.count, "([{")) - sum(map(part.count, ")]}"))
    return ops
