from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from pipeline_viz.recipe import model as m
from pipeline_viz.recipe.edit import Slot
from pipeline_viz.recipe.values import Share
from pipeline_viz.rules import edits
from pipeline_viz.rules.edits import Edit
from pipeline_viz.rules.evidence import Stream, reshuffles
from pipeline_viz.rules.rule import Gauge, Rule, Verdict
from pipeline_viz.traces import TRAIN

_LEAKED = Gauge("samples also trained on", lambda s: max(trial.also_trained_on for trial in s.trials))


def _detect(stream: Stream) -> Verdict | None:
    trial = max(stream.trials, key=lambda each: each.also_trained_on)
    if not trial.also_trained_on:
        return None
    message = f"{trial.also_trained_on:,} of {trial.scored:,} {stream.name} samples are also trained on."
    choosers = stream.choosers()
    changing = [node for node in choosers if reshuffles(node)]
    if changing:
        message += " The shuffle before the split deals the samples out anew on every pass."
    repeats = [each for node in stream.selections() for each in node.upstream(m.Repeat)]
    return Verdict(message, stream.blame(changing, repeats, choosers, stream.selections()), _LEAKED)


def _edits(stream: Stream) -> Iterator[Edit]:
    training = stream.plan.streams[TRAIN]
    splits = [*stream.selections(), *training.upstream(m.Take, m.Skip)]
    choosers = dict.fromkeys(each for node in splits for each in stream.shuffles(node))
    for frozen in edits.freeze(choosers, stream):
        yield frozen
        # That keeps the split random, but training then needs a shuffle of its own.
        own_shuffles = edits.added_shuffles(stream.siblings[TRAIN])
        yield from (edits.together([frozen, each]) for each in islice(own_shuffles, 4))
    for mix in stream.ops(m.Mix):
        if mix.seed is None:
            yield edits.set_arguments(mix, seed=1)
    for node in reversed(stream.nodes(m.Shuffle, m.Repeat)):
        if not node.extent.files:
            yield from edits.move_to_training(stream.written(node), stream)
    own = stream.plan.recipe.spec.streams
    takes = [op for op in own[TRAIN] if isinstance(op, m.Take)]
    skips = [op for op in own[stream.name] if isinstance(op, m.Skip)]
    own_takes = [op for op in own[stream.name] if isinstance(op, m.Take)]
    if takes and skips:
        yield edits.set_arguments(skips[0], count=takes[0].count)
    elif takes:
        yield edits.insert(m.Skip(count=takes[0].count), Slot(("streams", stream.name), 0))
    elif training_skips := [op for op in own[TRAIN] if isinstance(op, m.Skip)]:
        if own_takes:
            yield edits.set_arguments(training_skips[0], count=own_takes[0].count)
        else:
            yield edits.insert(m.Take(count=training_skips[0].count), Slot(("streams", stream.name), 0))
    elif own_takes:
        yield edits.insert(m.Skip(count=own_takes[0].count), Slot(("streams", TRAIN), 0))
    elif skips:
        yield edits.insert(m.Take(count=skips[0].count), Slot(("streams", TRAIN), 0))
    else:
        most = Share(Decimal(80))
        held_out = edits.insert(m.Skip(count=most), Slot(("streams", stream.name), 0))
        yield edits.together([edits.insert(m.Take(count=most), Slot(("streams", TRAIN), 0)), held_out])


RULE = Rule(
    "train-eval-leak",
    "error",
    "A sample is both trained on and evaluated.",
    "A model scores well on what it has been trained on, so the score promises more than it will do on "
    "new data. The usual cause is a split with take and skip after a shuffle that reshuffles: every "
    "pass, and each side of the split, gets another order. A seed does not prevent that.",
    broken="""\
source: {size: 500}
ops:
  - shuffle: {buffer_size: 500, seed: 3}
streams:
  train: [skip: 100, batch: 20]
  val: [take: 100, batch: 20]
loop: {epochs: 4}
""",
    fixed="""\
source: {size: 500}
ops:
  - shuffle: {buffer_size: 500, seed: 3, reshuffle_each_iteration: false}
streams:
  train: [skip: 100, shuffle: 400, batch: 20]
  val: [take: 100, batch: 20]
loop: {epochs: 4}
""",
    detect=_detect,
    edits=_edits,
    streams="evaluation",
    needs=("an evaluation stream",),
    looks_further=True,
    explains=("moving-subset", "shuffled-eval"),
)
