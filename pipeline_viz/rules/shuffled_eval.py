from collections.abc import Iterator

from pipeline_viz.recipe import model as m
from pipeline_viz.rules import edits
from pipeline_viz.rules.edits import Edit
from pipeline_viz.rules.evidence import Stream
from pipeline_viz.rules.rule import Gauge, Rule, Verdict

_IN_PLACE = Gauge("share of samples in their place", lambda s: s.mean("in_place"))
_BACKWARDS = Gauge("steps back in source order", lambda s: s.epochs.backwards)


def _detect(stream: Stream) -> Verdict | None:
    if not any(trial.epochs.backwards for trial in stream.trials):
        return None
    count = stream.mean("distinct")
    message = (
        f"{stream.name} is not in source order: {stream.mean('in_place') * count:,.0f} of {count:,.0f} "
        "samples come at their own place, so predictions will not line up with labels kept outside."
    )
    gauge = _IN_PLACE if stream.header.workers == 1 else _BACKWARDS
    return Verdict(message, stream.blame(stream.shuffles(), stream.nodes(m.Interleave, m.Join)), gauge)


def _edits(stream: Stream) -> Iterator[Edit]:
    if stream.choosers():  # that shuffle decides the split, so it has to stay
        return
    shuffles = [stream.written(node) for node in stream.shuffles()]
    of_samples = [op for op in shuffles if isinstance(op, m.Shuffle)]
    for op in of_samples:
        yield from edits.move_to_training(op, stream)
    in_order = [edits.set_arguments(op, shuffle=False) for op in shuffles if isinstance(op, m.ListFiles)]
    in_order += [
        edits.set_arguments(op, cycle_length=1) for op in stream.ops(m.Interleave) if op.cycle_length > 1
    ]
    in_order += map(edits.remove, reversed(of_samples))
    if in_order:
        yield edits.together(in_order)


RULE = Rule(
    "shuffled-eval",
    "note",
    "Evaluation is not in source order.",
    "Scores computed inside the pipeline are right in any order. But predictions that are compared with "
    "labels or file names from anywhere else, or from a second pass, are compared with the wrong rows, "
    "and a good model looks like chance.",
    broken="""\
source: {size: 250}
streams:
  test: [shuffle: 250, batch: 50]
""",
    fixed="""\
source: {size: 250}
streams:
  test: [batch: 50]
""",
    detect=_detect,
    edits=_edits,
    streams="evaluation",
    needs=("an evaluation stream",),
)
