"""What the `stages` figure says of each row. Nothing here needs matplotlib."""

from collections.abc import Sequence

from pipeline_viz import model as m
from pipeline_viz.analysis.exhibits.flow import Flow
from pipeline_viz.analysis.exhibits.stages import Stage, hides_order
from pipeline_viz.recipe.describe import describe
from pipeline_viz.support.text import counted


def label(flow: Flow, size: int) -> str:
    op = flow.op
    if op is None:
        return "as drawn" if flow.key is None else "source"
    if isinstance(op, m.Map) and op.provenance.term and not op.provenance.maker:
        return op.provenance.term.lstrip(".")
    if isinstance(op, m.Map | m.Interleave):  # how many threads it has changes nothing that a row shows
        op = op.changed(num_parallel_calls=None)
    return op.name if isinstance(op, m.Join) else describe(op, size)


def length(stage: Stage, size: int) -> str:
    row = stage.row
    if stage.unknown:
        return ""
    amount = counted(row.length, "file" if stage.flow.files else "sample" if _is_source(stage) else "draw")
    if _is_source(stage) and row.length < size:
        return f"{amount} of {size:,}"
    return f"first {amount}" if row.cut else amount


def _is_source(stage: Stage) -> bool:
    return stage.flow.op is None and stage.flow.key is not None


def remark(stage: Stage) -> str:
    """What the op can be seen to do."""
    op, row = stage.flow.op, stage.row
    if stage.unknown:
        return "not modelled: the order is unknown" if hides_order(op) else ""
    if not row.length:
        return "nothing comes out"
    if stage.unchanged:
        return ""
    if row.has_wrong_partners and (isinstance(op, m.Zip) or op is None):
        return "pairs different samples"
    if isinstance(op, m.Shuffle):
        return _of_shuffle(stage)
    if isinstance(op, m.Repeat):
        return "mixed passes, again" if _mixes_copies(stage, before=True) else "one pass after the other"
    if isinstance(op, m.Cache) and stage.by_chance and _repeats_itself(stage):
        return "replays the first pass"
    if isinstance(op, m.Batch | None) and row.twice_in_a_batch().any():
        return "one sample twice in a batch"
    if isinstance(op, m.Batch) and not stage.by_chance:
        return "the same members every time"
    return ""


def _of_shuffle(stage: Stage) -> str:
    (source,) = stage.flow.inputs.values()
    if source.batched:
        return "moves whole batches"
    if _mixes_copies(stage):
        return "mixes the passes"
    if stage.flow.amount < source.row.reads()[0].length / 2 + 1:
        return f"at most {counted(stage.flow.amount - 1, 'place')} early"
    if len(stage.row.starts) > 1:
        return "the same order in each pass" if _repeats_itself(stage) else "a new order in each pass"
    return ""


def _mixes_copies(stage: Stage, before: bool = False) -> bool:
    row = next(iter(stage.flow.inputs.values())).row if before else stage.row
    copies = row.reads()[0].copies
    return bool((copies[1:] < copies[:-1]).any())


def _repeats_itself(stage: Stage) -> bool:
    first, *others = stage.row.reads()
    return bool(others) and all(first.agrees_with(other) for other in others)


def alt_text(name: str, stages: Sequence[Stage], size: int) -> str:
    parts = []
    for stage in stages[:16]:
        if stage.unchanged:
            continue
        whose = f"{', '.join(stage.fork)}: " if stage.fork else ""
        start = ", ".join(map(str, stage.row.samples[:4].tolist()))
        shown = "unknown" if stage.unknown else f"{start}, …" if stage.row.length > 4 else start or "nothing"
        said = f" ({note})" if (note := remark(stage)) else ""
        parts.append(f"{whose}{label(stage.flow, size)} gives {shown}{said}")
    return f"The data of {name} after each op, a row for each: {'; '.join(parts)}."
