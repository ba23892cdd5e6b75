"""Pictures of steps that are not taken."""

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.analysis.exhibits.charts import Areas, Bars, Series, Tone, evenly
from pipeline_viz.analysis.exhibits.few import GAP, FirstAndLast
from pipeline_viz.analysis.exhibits.view import StreamView
from pipeline_viz.support.text import counted

_MOST_WORKERS = 16
_BINS = 40


def runs_dry(view: StreamView) -> Bars | Areas:
    if "branch" in view.witness.numbers:
        return _spent_branch(view)
    epochs, short, count = FirstAndLast[int](() if view.like else view.witness.epochs), 0, 0
    pooled = view.pipeline is not None and view.pipeline.auto_shard is not None
    for end in view.epoch_ends():
        epochs.add(end.epoch, max(end.steps) if pooled else min(end.steps))
        short, count = short + end.ran_dry, count + 1
    short, count = view.count("short_epochs", short), view.count("epochs", count)
    names, taken = epochs.named(0)
    wanted = view.info.steps_per_epoch or max((1, *taken))
    missing = [0 if name == GAP else max(0, wanted - steps) for name, steps in zip(names, taken, strict=True)]
    return Bars(
        names=names,
        layers=[Series(taken, Tone.PLAIN, "taken"), Series(missing, Tone.MISSING, "no data")],
        values=_shortfalls(missing),
        tail=_tail(view, max(missing, default=0), wanted),
        summary=f"{short:,} of {count:,} epochs fall short.",
        across="epoch",
        up="steps",
    )


def _shortfalls(missing: list[int]) -> list[str]:
    return [f"−{steps:,}" if steps else "" for steps in missing]


def _tail(view: StreamView, missing: int, steps: int) -> int | None:
    if isinstance(view.like, Bars):
        return view.like.tail
    return 4 * missing if 0 < missing < steps / 20 else None


def _spent_branch(view: StreamView) -> Areas:
    branch, length = (int(view.witness.numbers[name]) for name in ("branch", "draws"))
    bins = max(2, min(_BINS, length // 10))
    own, every = np.zeros((2, bins), np.int64)
    done = last = 0
    for chunk in view.chunks():
        if done >= length or chunk.branches is None:
            break
        is_own = chunk.branches[: length - done] == branch
        places = done + np.arange(len(is_own))
        own += np.bincount(places[is_own] * bins // length, minlength=bins)
        every += np.bincount(places * bins // length, minlength=bins)
        done, last = done + len(is_own), int(places[is_own].max(initial=last - 1)) + 1
    mixes = (
        [op for op in m.walk(view.pipeline.line(view.stream)) if isinstance(op, m.Mix)]
        if view.pipeline
        else []
    )
    name = next((list(op.datasets)[branch] for op in mixes[::-1] if branch < len(op.datasets)), str(branch))
    share = own / np.maximum(every, 1)
    return Areas(
        length=length,
        layers=[
            Series(share, Tone.PLAIN if view.like else Tone.FAULT, name),
            Series((every > 0) - share, Tone.SECOND, "others"),
        ],
        summary=f"{name} last comes at draw {view.count('last', last):,} of {view.count('draws', done):,}.",
        across="draw",
        up="share of the draws",
    )


def uneven_steps(view: StreamView) -> Bars:
    ends = view.epoch_ends()
    wanted = view.witness.epochs[:1]
    if wanted and not view.like:
        end = next(each for each in ends if each.epoch == wanted[0])
    else:
        end = max(ends, key=lambda each: max(each.steps) - min(each.steps))
    steps = np.array(end.steps)
    fewest, most = view.count("fewest", steps.min()), view.count("most", steps.max())
    shown = np.union1d(evenly(len(steps), _MOST_WORKERS), [steps.argmin(), steps.argmax()])
    if view.like and max(view.like.chosen) < len(steps):
        shown = np.array(view.like.chosen)
    spread = "Every worker takes" if fewest == most else f"Workers take from {fewest:,} to"
    return Bars(
        names=[str(worker) for worker in shown],
        layers=[
            Series(steps[shown], Tone.PLAIN, "taken"),
            Series(most - steps[shown], Tone.MISSING, "waited for"),
        ],
        values=_shortfalls((most - steps[shown]).tolist()),
        tail=_tail(view, most - fewest, most),
        chosen=tuple(shown.tolist()),
        summary=f"{spread} {counted(most, 'step')}.",
        across="worker" if len(shown) == len(steps) else f"{len(shown)} of the workers",
        up=f"steps in epoch {end.epoch}",
    )
