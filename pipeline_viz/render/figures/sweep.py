"""Each metric, and the memory, against the values of one argument."""

import itertools
import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from pipeline_viz.render import phrases
from pipeline_viz.render.chips import Chip
from pipeline_viz.render.figures import style, typeset
from pipeline_viz.render.figures.page import Page
from pipeline_viz.render.figures.style import DASHES
from pipeline_viz.render.look import Look
from pipeline_viz.results import Sweep, SweepPoint
from pipeline_viz.support.text import counted

_CLEAN, _FAULTY = "o", "X"  # shapes too, so that colour is never the only sign
_MOST_TELLING = ("label_entropy", "order_correlation", "memory", "batch_spread", "neighbours_together")


class SweepPlots:
    def __init__(self, sweep: Sweep, look: Look) -> None:
        self.sweep, self.look, self.theme = sweep, look, look.colours
        self.costed = [point for point in sweep.points if point.memory]

    def figure(self, chips: Sequence[Chip]) -> Figure:
        sweep, look, page = self.sweep, self.look, Page(self.look)
        page.heading(sweep.name, f"The order of {sweep.stream[:20]} as {sweep.argument} varies")
        page.text(" ".join(phrases.sweep_verdict(sweep)))
        page.chips(chips)
        self._explain(page)
        every = phrases.sweep_plots(sweep)
        most = 2 if look.narrow else 3 if look.slide else 6 if look.inches < 8 else len(every)
        ranked = list(dict.fromkeys(name for name in (*_MOST_TELLING, *every) if name in every))
        names = [name for name in every if name in ranked[:most]]
        columns = 1 if look.narrow else 4 if len(names) in (4, 7, 8) and look.inches >= 8 else 3
        columns = max(min(columns, len(names)), 1)
        rows = max(-(-len(names) // columns), 1)
        for axes, name in itertools.zip_longest(page.subplots(rows, columns).flat, names):
            if name is None:
                axes.remove()
            else:
                self.plot(axes, name, look.inches / columns - 0.7)
        page.note(f"Each point is the mean of {counted(sweep.trials, 'trial')}.")
        if len(names) < len(every):
            page.note(f"Shown: {len(names)} of {len(every)} plots.")
        for note in (*self._rule_notes(), *sweep.notes):
            page.note(note)
        body = rows * (1.5 if look.narrow else 2.0 if look.inches < 8 else 2.5)
        return page.finish(body, phrases.provenance([(sweep.engine, sweep.seed)]))

    def plot(self, axes: Axes, name: str, width: float | None = None) -> None:
        sweep, theme, look = self.sweep, self.theme, self.look
        width = width or style.inches(axes)[0]
        style.dress(axes, look)
        style.title(axes, look, phrases.metric_name(name))
        gloss = "that the buffers hold" if name == "memory" else phrases.metric_gloss(name)
        lines = typeset.wrap(gloss, 14 * look.fonts.fine, look.fonts.fine, 2)
        axes.set_ylabel("\n".join(lines), size=look.fonts.fine, color=theme.muted)
        axes.set(xscale="log", xlabel=sweep.argument)
        values = [max(value, 1) for value in (sweep.current, *(point.value for point in sweep.points))]
        margin = max(max(values) / min(values), 10) ** 0.06
        axes.set_xlim(min(values) / margin, max(values) * margin)
        _log_ticks(axes.xaxis, int(72 * width / (4.2 * look.fonts.fine)), _short)
        if sweep.smallest_clean is not None:
            axes.axvline(sweep.smallest_clean, color=theme.good, lw=1.2)
        axes.axvline(max(sweep.current, 1), color=theme.ink, lw=0.8, ls=DASHES)
        if name == "memory":
            self._memory(axes)
        else:
            self._metric(axes, name)

    def _explain(self, page: Page) -> None:
        legend, theme, sweep = page.legend, self.theme, self.sweep
        legend.dot(theme.line, _CLEAN, "no warning")
        legend.dot(theme.warning, _FAULTY, "a warning or error")
        if sweep.trials > 1:
            legend.patch([theme.band], "lowest to highest trial")
        legend.level(theme.muted, "ideal", dashed=True)
        legend.upright(theme.ink, f"the recipe: {sweep.current:,}", dashed=True)
        if sweep.smallest_clean is not None:
            legend.upright(theme.good, f"smallest clean: {sweep.smallest_clean:,}")
        if self.costed and sweep.memory_limit:
            legend.level(theme.shared, "memory limit")

    def _rule_notes(self) -> list[str]:
        notes = []
        for rules, group in itertools.groupby(self.sweep.points, key=lambda point: point.rules):
            values = [point.value for point in group]
            where = f"From {values[0]:,} to {values[-1]:,}" if len(values) > 1 else f"At {values[0]:,}"
            notes += [f"{where}: {', '.join(rules)}."] if rules else []
        return notes

    def _metric(self, axes: Axes, name: str) -> None:
        points = [point for point in self.sweep.points if name in point.summary.metrics]
        metrics = [point.summary.metrics[name] for point in points]
        places = [point.value for point in points]
        lows, highs = [each.low for each in metrics], [each.high for each in metrics]
        ideals = [each.ideal for each in metrics]
        # Zero stays in view, so that noise around the ideal does not look like a trend.
        low, high = min(0, *lows, *ideals), max(*highs, *ideals)
        high = max(high, 0.2 if name.endswith("correlation") else 1e-4)
        axes.set_ylim(low - 0.07 * (high - low), high + 0.07 * (high - low))
        axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.fill_between(places, lows, highs, color=self.theme.band, lw=0)
        left, right = axes.get_xlim()
        axes.plot(
            [left, *places, right], [ideals[0], *ideals, ideals[-1]], color=self.theme.muted, lw=1, ls=DASHES
        )
        self._curve(axes, points, [each.value for each in metrics])

    def _memory(self, axes: Axes) -> None:
        sizes = [point.memory or 0 for point in self.costed]
        limits = [self.sweep.memory_limit] if self.sweep.memory_limit else []
        axes.set(yscale="log", ylim=(min(sizes + limits) / 2, max(sizes + limits) * 2))
        _log_ticks(axes.yaxis, 5, _bytes)
        for limit in limits:
            axes.axhline(limit, color=self.theme.shared, lw=1.4)
        self._curve(axes, self.costed, sizes)

    def _curve(self, axes: Axes, points: Sequence[SweepPoint], heights: Sequence[float]) -> None:
        axes.plot([point.value for point in points], heights, color=self.theme.line, lw=1.2)
        for faulty, colour, marker in ((False, self.theme.line, _CLEAN), (True, self.theme.warning, _FAULTY)):
            chosen = [index for index, point in enumerate(points) if bool(point.rules) == faulty]
            places = [points[index].value for index in chosen]
            size = 0.55 * self.look.fonts.small
            axes.plot(places, [heights[index] for index in chosen], marker, color=colour, ms=size, mew=0)


def _log_ticks(axis: Axis, most: int, words: Callable[[float, int], str]) -> None:
    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    if decades < 1:
        axis.set_major_locator(MaxNLocator(max(min(most - 1, 3), 1), integer=True, steps=[1, 2, 5, 10]))
    else:
        within = (1, 2, 5) if 3 * decades < most else (1, 3) if 2 * decades < most else (1,)
        axis.set_major_locator(LogLocator(subs=within, numticks=max(most, 2) + 2 * (len(within) > 1)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(words))


def _short(value: float, _: int) -> str:
    return phrases.short_numbers([value, 10**6])[0]  # beside a million, thousands are written as k


def _bytes(value: float, _: int) -> str:
    return phrases.byte_size(value)
