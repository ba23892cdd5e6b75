import math

from pipeline_viz import model as m
from pipeline_viz.analysis.stats import Stat
from pipeline_viz.findings import Witness
from pipeline_viz.rules.evidence import BEYOND_CHANCE, ORDER, Stream, Unknown, follows, reshuffles
from pipeline_viz.rules.freezing import (
    KERAS_FAULT,
    caches_of_a_shuffle,
    is_unshuffled,
    not_behind_a_cache,
    shuffle_of_keras,
)
from pipeline_viz.rules.rule import TRAINING, Answer, Gauge, Need, Rule

_MATTERS = 0.9  # of the positions


def _same_epochs(stream: Stream) -> float:
    """The share of the epochs that repeat the one before, draw for draw."""
    repeats = sum(trial.epochs.repeats_of_the_last for trial in stream.trials) / len(stream.trials)
    return repeats / max(1, stream.epochs.count - 1)


def _same_share(stream: Stream) -> float:
    """Between passes or, where an epoch is more or less than a pass, between epochs."""
    return max(stream.mean(Stat.SAME_PLACE), _same_epochs(stream))


_SAME = Gauge("share of positions that repeat", _same_share)


def _is_beyond_chance(stream: Stream) -> bool:
    of_epochs = sum(trial.epochs.repeats_of_the_last for trial in stream.distinct_trials)
    repeats = max(stream.observations(Stat.SAME_PLACE), of_epochs)
    # Workers with one seed repeat together, so only one of them counts against chance.
    share = stream.n // stream.header.workers
    drawn = min(share, stream.epochs.first.draws // stream.header.workers)
    orders = math.lgamma(share + 1) - math.lgamma(share - drawn + 1)
    return repeats * orders * _same_share(stream) >= BEYOND_CHANCE


def _doubt(stream: Stream, repeats: bool) -> Unknown | None:
    """An op may bring an order of its own, unless a cache holds it, or a shuffle then changes it anyway."""
    if not stream.modelled:
        return None
    opaque = not_behind_a_cache(stream, stream.opaque(ORDER))
    changing = [] if repeats else [node for node in stream.shuffles() if reshuffles(node)]
    return Unknown.because_of(node for node in opaque if not any(follows(each, node) for each in changing))


def _detect(stream: Stream) -> Answer:
    same, shuffles = _same_share(stream), stream.shuffles()
    if unknown := _doubt(stream, same >= _MATTERS):
        return unknown
    unshuffled = is_unshuffled(stream)
    if stream.n < 2 or same < _MATTERS:
        return None
    if stream.is_one_batch:
        return stream.obstacle(m.Trait.MULTIPLIES | m.Trait.GENERATES)
    if unshuffled and stream.own_epochs:  # a single pass needs no new order, if it is known to be single
        return stream.unknown_steps
    if not unshuffled and not _is_beyond_chance(stream):
        return None
    by_epoch = same > stream.mean(Stat.SAME_PLACE)
    witness = Witness(epochs=(0, 1) if by_epoch else (), numbers={"same": same})
    unit = "epoch" if by_epoch else "pass"
    message = f"Each {unit} repeats the order of the one before, in {same:.0%} of its positions."
    if node := shuffle_of_keras(stream):
        if stream.own_epochs == 1:
            return None  # one epoch suffers nothing, and the script has nothing to mend
        return RULE.found(
            stream, f"{message} {KERAS_FAULT}", node.provenance, _SAME, witness, severity="note"
        )
    caches = caches_of_a_shuffle(stream)
    if caches:
        message += " The cache replays the first pass of the shuffle before it."
    elif shuffles and not reshuffles(shuffles[-1]):
        message += " The last shuffle does not reshuffle."
    elif shuffles and stream.reader.loop.iterator == "rebuild":
        message += " The shuffle is built again with the same seed."
    one_cause = bool(caches) and all(node.upstream(m.Shuffle) for node in stream.nodes(m.Cache))
    one_cause = one_cause and all(op.numbers != "python" for op in stream.ops(m.Map))
    return RULE.found(
        stream,
        message,
        stream.blame(caches, shuffles, stream.nodes(m.Cache) if not unshuffled else [], stream.opaque(ORDER)),
        _SAME,
        witness,
        explains=("frozen-augmentation",) if one_cause else (),
        yields_to=("weak-shuffle",) if unshuffled else (),
    )


RULE = Rule(
    "frozen-order",
    "warning",
    "Training passes come in the same order.",
    "The model sees the same batches in the same sequence in every epoch, which costs accuracy and can "
    "make the loss swing with the epoch. A cache after the shuffle does it, and so does "
    "reshuffle_each_iteration: false, or a seeded dataset that is built again for each epoch.",
    fixed="""\
source: {size: 300}
ops: [cache, shuffle: 300, batch: 30]
loop: {epochs: 3}
""",
    detect=_detect,
    roles=TRAINING,
    needs=(Need.SECOND_PASS,),
    looks_further=True,
    explains=("frozen-batches", "blurred-epochs"),
)
