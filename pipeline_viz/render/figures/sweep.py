"""Each metric, and the memory, against the values of one argument."""

import itertools
import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline_viz.render import phrases
from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.scales import round_values
from pipeline_viz.render.figures.sheet import BODY, DASHES, FINE, MARGIN, SMALL, WIDTH, Box, Sheet
from pipeline_viz.render.figures.ticks import Ticks
from pipeline_viz.render.theme import Theme
from pipeline_viz.results import Sweep, SweepPoint

_HEIGHT, _LABELS, _GAP = 118, 40, 8
_CLEAN, _FAULTY = "o", "X"  # shapes too, so that colour is never the only sign


class SweepFigure:
    def __init__(self, sweep: Sweep, theme: Theme) -> None:
        self.sweep, self.theme, self.sheet = sweep, theme, Sheet(theme)
        self.costed = [point for point in sweep.points if point.memory]
        values = [sweep.current, *(point.value for point in sweep.points)]
        low, high = _log(min(values)), _log(max(values))
        self.span = low - 0.06 * (high - low or 1), high + 0.06 * (high - low or 1)

    def draw(self) -> Figure:
        sheet, sweep = self.sheet, self.sweep
        room = WIDTH - 2 * MARGIN
        y = sheet.heading(sweep.name, f"The order of {sweep.stream[:20]} as {sweep.argument} varies")
        for sentence in self._verdict():
            y = sheet.paragraph(MARGIN, y, room, sentence, BODY, self.theme.ink)
        y = self._legend(sheet.chain(MARGIN, y + 5, room, sweep.chain, SMALL) + 4)

        metrics = dict.fromkeys(name for point in sweep.points for name in point.summary.metrics)
        names = [*metrics, *["memory"] * bool(self.costed)]
        columns = 4 if len(names) in (4, 7, 8) else max(min(len(names), 3), 1)
        pitch = (room + _GAP) // columns
        for index, name in enumerate(names):
            row, column = divmod(index, columns)
            top = round(y) + 36 + row * (_HEIGHT + 66)
            box = Box(MARGIN + column * pitch + _LABELS, top, pitch - _LABELS - _GAP, _HEIGHT)
            if name == "memory":
                self._memory(self._axes(box, name, "that the buffers hold"))
            else:
                self._metric(
                    self._axes(box, phrases.metric_name(name), phrases.METRIC_MEANINGS.get(name, "")), name
                )
        y += -(-len(names) // columns) * (_HEIGHT + 66)
        notes = [f"Each point is the mean of {phrases.counted(sweep.trials, 'trial')}.", *self._rule_notes()]
        notes += sweep.notes
        return sheet.finish(y + 2, notes, phrases.provenance([(sweep.engine, sweep.seed)]))

    def _verdict(self) -> list[str]:
        sweep = self.sweep
        memory = {point.value: f" ({phrases.byte_size(point.memory or 0)})" for point in self.costed}
        own = f"The recipe has {sweep.current:,}{memory.get(sweep.current, '')}."
        if (clean := sweep.smallest_clean) is None:
            sentences = [f"Every {sweep.argument} that was tried raises a warning. {own}"]
        else:
            sentences = [
                f"The smallest {sweep.argument} with no warning is {clean:,}{memory.get(clean, '')}. {own}"
            ]
        if sweep.memory_limit is not None and sweep.best_fit:
            best = ", ".join(f"{name} {value:,}" for name, value in sweep.best_fit.items())
            left = f", which still raises {', '.join(sweep.best_fit_rules)}" if sweep.best_fit_rules else ""
            sentences.append(f"The best within {phrases.byte_size(sweep.memory_limit)}: {best}{left}.")
        return sentences

    def _legend(self, y: float) -> float:
        legend, theme, sweep = Legend(self.sheet, y), self.theme, self.sweep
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
        return legend.bottom

    def _rule_notes(self) -> list[str]:
        notes = []
        for rules, group in itertools.groupby(self.sweep.points, key=lambda point: point.rules):
            values = [point.value for point in group]
            where = f"From {values[0]:,} to {values[-1]:,}" if len(values) > 1 else f"At {values[0]:,}"
            notes += [f"{where}: {', '.join(rules)}."] if rules else []
        return notes

    def _axes(self, box: Box, title: str, meaning: str) -> Axes:
        sheet, theme, sweep = self.sheet, self.theme, self.sweep
        sheet.text(box.left, box.top - 22, typeset.shorten(title, box.width, SMALL, bold=True), bold=True)
        sheet.text(box.left, box.top - 9, typeset.shorten(meaning, box.width + 20, FINE), FINE, theme.muted)
        sheet.text(box.left + box.width / 2, box.bottom + 24, sweep.argument, FINE, align="center")
        axes = sheet.axes(box, theme.paper)
        axes.set_xlim(*self.span)
        _log_ticks(self.span, int(box.width / 36), phrases.short_numbers).put_on(axes.xaxis)
        if sweep.smallest_clean is not None:
            axes.axvline(_log(sweep.smallest_clean), color=theme.good, lw=1.2)
        axes.axvline(_log(sweep.current), color=theme.ink, lw=0.8, ls=DASHES)
        return axes

    def _metric(self, axes: Axes, name: str) -> None:
        points = [point for point in self.sweep.points if name in point.summary.metrics]
        metrics = [point.summary.metrics[name] for point in points]
        places = [_log(point.value) for point in points]
        lows, highs = [each.low for each in metrics], [each.high for each in metrics]
        ideals = [each.ideal for each in metrics]
        # Zero stays in view, so that noise around the ideal does not look like a trend.
        low, high = min(0, *lows, *ideals), max(*highs, *ideals)
        high = max(high, 0.2 if name.endswith("correlation") else 1e-4)
        pad = 0.07 * (high - low)
        axes.set_ylim(low - pad, high + pad)
        values = round_values(low - pad / 2, high + pad, 5, whole=False)
        Ticks(values, [f"{value:g}".replace("-", "−") for value in values]).put_on(axes.yaxis)
        axes.fill_between(places, lows, highs, color=self.theme.band, lw=0)
        across = [self.span[0], *places, self.span[1]]
        axes.plot(across, [ideals[0], *ideals, ideals[-1]], color=self.theme.muted, lw=1, ls=DASHES)
        self._curve(axes, points, [each.value for each in metrics])

    def _memory(self, axes: Axes) -> None:
        sizes = [_log(point.memory or 0) for point in self.costed]
        limits = [_log(self.sweep.memory_limit)] if self.sweep.memory_limit else []
        span = min(sizes + limits) - 0.3, max(sizes + limits) + 0.3
        axes.set_ylim(*span)
        _log_ticks(span, 5, lambda values: list(map(phrases.byte_size, values))).put_on(axes.yaxis)
        for limit in limits:
            axes.axhline(limit, color=self.theme.shared, lw=1.4)
        self._curve(axes, self.costed, sizes)

    def _curve(self, axes: Axes, points: Sequence[SweepPoint], heights: Sequence[float]) -> None:
        axes.plot([_log(point.value) for point in points], heights, color=self.theme.line, lw=1.2)
        for faulty, colour, marker in ((False, self.theme.line, _CLEAN), (True, self.theme.warning, _FAULTY)):
            chosen = [index for index, point in enumerate(points) if bool(point.rules) == faulty]
            places = [_log(points[index].value) for index in chosen]
            axes.plot(places, [heights[index] for index in chosen], marker, color=colour, ms=5, mew=0)


def _log(value: float) -> float:
    return math.log10(max(value, 1))


def _log_ticks(span: tuple[float, float], most: int, words: Callable[[list[float]], list[str]]) -> Ticks:
    """Plain axes over logarithms, which spares matplotlib's minor ticks and its maths in labels."""
    low, high = span
    powers = range(max(math.floor(low), 0), math.ceil(high) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        values: list[float] = [
            factor * 10**power
            for power in powers
            for factor in factors
            if low <= _log(factor * 10**power) <= high
        ]
        if len(values) <= most:
            break
    if len(values) < 2:
        values = [value for value in round_values(10**low, 10**high, 3) if value >= 1]
    values = values[:: max(1, -(-len(values) // most))]
    return Ticks([_log(value) for value in values], words(values))
