"""The sign that predicts the harm best: batches whose labels are less mixed than a full shuffle's."""

import math

import numpy as np

from pipeline_viz.analysis.entropy import expected_entropy
from pipeline_viz.analysis.stats import Stat
from pipeline_viz.rules.evidence import BEYOND_CHANCE_SIGMAS, Stream
from pipeline_viz.rules.weak_shuffle.signs import (
    Limits,
    Sign,
    at_best,
    batches_in_a_pass,
    beyond_chance,
    gauge,
)
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints
from pipeline_viz.traces import Chunk

_SHORT_BATCH_VARIANCE = 0.36  # the most that one batch's entropy has
_COPIES = 1000  # drawing from this many copies of the data is as good as drawing with replacement


def unmixed_labels(stream: Stream, limits: Limits) -> Sign | None:
    facts, size, ideal = stream.header.facts, stream.info.batch_size, stream.mean(Stat.IDEAL_ENTROPY)
    if facts.labels is None or not ideal:
        return None
    entropy, mixed = at_best(stream, Stat.LABEL_ENTROPY, ideal), stream.epochs.mixed_classes
    if mixed is None and ideal - entropy <= _tolerance(ideal, size, limits):
        return None
    members = stream.first.members
    held = facts.class_counts(members)
    if not (of_a_full_batch := expected_entropy(held, size)):
        return None
    scale = min(1, ideal / of_a_full_batch)  # short batches have less
    drawn = _classes_drawn(stream, held) if mixed is None else mixed
    if mixed is not None or stream.draws_with_replacement:
        ideal = scale * expected_entropy(drawn, size)  # of the classes that the weights ask for
    # Passes that run into each other bring a sample twice, which is no fault of the shuffle's.
    lost = min(ideal, scale * expected_entropy(_COPIES * drawn, size)) - entropy
    if mixed is not None:  # those counts are one epoch's, so the ideal has its own error
        lost -= BEYOND_CHANCE_SIGMAS * math.sqrt(_variance(mixed, int(mixed.sum())))
    batches = batches_in_a_pass(stream)
    variance = min(stream.mean(Stat.ENTROPY_NOISE), _variance(drawn, size) + _SHORT_BATCH_VARIANCE / batches)
    # Labels that were stored side by side by chance meet in every trial, as often as neighbours do.
    is_real = beyond_chance(stream, lost, variance / batches, lasting=stream.mean(Stat.NEIGHBOURS_TOGETHER))
    if lost <= _tolerance(ideal, size, limits) or not is_real:
        return None
    entropy = stream.mean(Stat.LABEL_ENTROPY)
    digits = 2 if ideal - entropy >= 0.02 else 3
    return Sign(
        f"Batches mix too few classes: {entropy:.{digits}f} bits of label entropy; "
        f"a full shuffle gives {ideal:.{digits}f}.",
        gauge(Stat.LABEL_ENTROPY),
        {"entropy": entropy, "ideal_entropy": ideal},
    )


def is_stored_by_class(facts: Facts) -> bool:
    """Whether stored neighbours have one label far more often than any two samples do."""
    if facts.labels is None or not facts.ordered or facts.size < 30:
        return False
    chance = float(np.sum((facts.class_counts() / facts.size) ** 2))
    return float(np.mean(facts.labels[1:] == facts.labels[:-1])) > (1 + chance) / 2


def _tolerance(ideal: float, size: int, limits: Limits) -> float:
    """In bits. With far more classes than a batch holds, entropy stays near its ceiling whatever the order.

    What then shows a narrow choice of classes is the distance from that ceiling, which repeated labels make.
    """
    return min(limits.entropy_lost * ideal, limits.labels_repeated * (math.log2(size) - ideal))


def _classes_drawn(stream: Stream, held: Ints) -> Ints:
    """Real draws may come from a sampler with weights, which only their own counts tell."""
    facts = stream.header.facts
    if stream.modelled or stream.trace is None or facts.labels is None:
        return held
    counts = np.zeros_like(held)
    for event in stream.trace.events(0):
        if isinstance(event, Chunk) and event.stream == stream.name:
            counts += facts.class_counts(event.samples)
    return counts


def _variance(counts: Ints, size: int) -> float:
    """Of one random batch's entropy: the term in 1/size, and a bound on the next one for each class."""
    shares = counts[counts > 0] / counts.sum()
    surprise = -np.log2(shares)
    first = shares @ (surprise - shares @ surprise) ** 2
    second = np.minimum(1.25, 2 * (size * shares) ** 2).sum()
    return float(first / size + second / size**2)
