import math

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.analysis.measure import Measurement
from pipeline_viz.findings import Witness
from pipeline_viz.plan.graph import kept_classes
from pipeline_viz.rules.evidence import ANY_DRAWS, BEYOND_CHANCE, Stream, Unknown
from pipeline_viz.rules.rule import Answer, Gauge, Need, Rule
from pipeline_viz.rules.sharing import filters
from pipeline_viz.support.arrays import Bools, Ints

_NAMED = 5


def _labels(stream: Stream) -> Ints:
    assert stream.header.facts.labels is not None
    return stream.header.facts.labels


def _drawn(stream: Stream, trial: Measurement) -> Ints:
    """The samples of each class. What validation_steps leaves out is miscounted-eval's to tell."""
    assert trial.seen_by_class is not None
    if stream.trains or trial.seen >= trial.population:
        return trial.seen_by_class
    return stream.header.facts.class_counts(trial.held | trial.drawn)


def _has_classes(streams: list[Stream], classes: int) -> Bools:
    found: Bools = sum((_drawn(each, each.first) for each in streams), np.zeros(classes)) > 0
    return found


def _offered(stream: Stream) -> Ints:
    """The source's samples of each class, less the classes that the stream leaves out on purpose."""
    facts = stream.header.facts
    counts = facts.class_counts()
    wanted = np.ones(len(counts), bool)
    if filters := [op for op in stream.ops(m.Filter) if op.classes is not None]:
        wanted = np.isin(np.arange(len(counts)), [each for op in filters for each in kept_classes(op, facts)])
    elif stream.opaque(m.Trait.DROPS) and stream.is_measured:
        wanted[:] = False
    training = [each for each in stream.siblings.values() if each.trains]
    if len(training) > 1:  # each phase of training may have classes of its own
        wanted &= _has_classes(stream.trained_before()[-1:] if stream.evaluates else [], len(counts))
    if stream.trains:  # no filter excuses a class that the model is scored on
        scored = stream.others(lambda each: each.evaluates and each.trained_before()[-1:] == [stream])
        wanted |= _has_classes(scored, len(counts)) & ~_has_classes(stream.trained_before(), len(counts))
        wanted |= _drawn(stream, stream.first) > 0
    return np.where(wanted, counts, 0)


def _missing(drawn: Ints, offered: Ints) -> Ints:
    return np.flatnonzero((offered > 0) & (drawn == 0))


_MISSING = Gauge("classes never drawn", lambda s: len(_missing(_drawn(s, s.first), _offered(s))))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _surprise(drawn: Ints, offered: Ints, workers: int) -> float:
    """−log of the chance that as many samples, picked at random, miss so many classes, or any one of them."""
    missing, total, classes = _missing(drawn, offered), int(offered.sum()), int(np.count_nonzero(offered))
    # Workers that share a seed draw stored neighbours, so only one of them counts.
    seen = min(int(drawn.sum()) // workers, total - int(offered[missing].sum()))

    def of_missing(samples: int, ways: float) -> float:
        return _log_choose(total, seen) - _log_choose(total - samples, seen) - ways

    all_of_them = of_missing(int(offered[missing].sum()), _log_choose(classes, len(missing)))
    return max(all_of_them, of_missing(int(offered[missing].max()), math.log(classes)))


def _is_a_slice_by_class(stream: Stream) -> bool:
    """It was cut by position from data that is stored by class."""
    whole = stream.first.seen >= stream.n and bool(stream.nodes(m.Take, m.Skip))
    changes = int(np.count_nonzero(np.diff(_labels(stream))))
    return whole and not stream.deciding_shuffles() and changes < len(stream.header.facts.class_names)


def _is_beyond_chance(stream: Stream, offered: Ints, missing: Ints) -> bool:
    # A slice of data stored by class owes nothing to chance, provided that it has room for the class.
    if stream.first.seen * offered[missing].max() >= offered.sum() and _is_a_slice_by_class(stream):
        return True
    # A seeded split is the same in every trial, however they differ in order. It counts once.
    outcomes = {(drawn := _drawn(stream, trial)).tobytes(): drawn for trial in stream.trials}
    return sum(_surprise(each, offered, stream.header.workers) for each in outcomes.values()) >= BEYOND_CHANCE


def _doubt(stream: Stream, found: bool) -> Unknown | None:
    cuts = stream.selections()[-1:]
    if stream.modelled and stream.trains and stream.info.steps_per_epoch and stream.info.restarts:
        cuts = [stream.node]
    # A filter that drops a whole class does so on purpose, unless the model is scored on that class.
    scored_elsewhere = stream.trains and any(
        filters(each).keys() != filters(stream).keys() for each in stream.others(lambda each: each.evaluates)
    )
    anywhere = m.Trait.GENERATES | (m.Trait.DROPS if found or scored_elsewhere else m.NO_TRAITS)
    return stream.obstacle(anywhere) or (stream.obstacle(ANY_DRAWS, before=cuts[0]) if cuts else None)


def _names(stream: Stream, classes: Ints) -> str:
    names = [stream.header.facts.class_names[number] for number in classes[:_NAMED]]
    return ", ".join([*names, "…"] if len(classes) > _NAMED else names)


def _detect(stream: Stream) -> Answer:
    offered = _offered(stream)
    missing, classes = _missing(_drawn(stream, stream.first), offered), int(np.count_nonzero(offered))
    found = (
        stream.first.seen > 0
        and all(len(_missing(_drawn(stream, trial), offered)) for trial in stream.trials)
        and _is_beyond_chance(stream, offered, missing)
    )
    if (unknown := _doubt(stream, found)) or not found:
        return unknown
    message = (
        f"{stream.name} never draws {len(missing):,} of the {classes:,} classes ({_names(stream, missing)})."
    )
    others = stream.others(lambda each: each.evaluates) if stream.trains else stream.trained_before()
    training, scored = ([stream], others) if stream.trains else (others, [stream])
    untrained = np.flatnonzero(_has_classes(scored, len(offered)) & ~_has_classes(training, len(offered)))
    numbers = {"missing": len(missing), "classes": classes, "untrained": len(untrained) if training else 0}
    if numbers["untrained"]:
        names = _names(stream, untrained)
        message += f" The model is scored on {len(untrained):,} that it never trains on ({names})."
    selections = stream.selections()
    if selections and not stream.nodes(m.Filter):
        message += " It is cut from data that is still close to stored order."
    is_split = bool(selections) or (not stream.modelled and bool(others))
    return RULE.found(
        stream,
        message,
        stream.blame(selections[:1], stream.nodes(m.Trait.DROPS), stream.shuffles()),
        _MISSING,
        Witness(streams=tuple(each.name for each in others), numbers=numbers),
        cause="split" if is_split else None,  # the sides of one split lack each other's classes
        explains=("never-seen", "weak-shuffle")
        if stream.trains and stream.first.seen < stream.n and not selections
        else (),
    )


RULE = Rule(
    "missing-class",
    "warning",
    "A stream never draws a class that the source has.",
    "Data is often stored class by class. A split by position then gives validation the last classes and "
    "training the others: the model is scored on what it never saw, and never scored on the rest. Keras' "
    "validation_split is such a split. Shuffle once, with a fixed order, before it. A class that is "
    "filtered out on purpose counts only if the model is still scored on it.",
    fixed="""\
source: {size: 600, classes: 6}
ops:
  - shuffle: {buffer_size: 600, seed: 1, reshuffle_each_iteration: false}
streams:
  train: [skip: 120, shuffle: 480, batch: 24]
  val: [take: 120, batch: 24]
""",
    detect=_detect,
    needs=(Need.LABELS,),
    needs_ids=False,
    counts_the_undrawn=True,
)
