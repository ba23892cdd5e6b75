"""The figures of one recipe: a grid of trials, streams and workers."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline_viz.analysis.grids.types import ClassMix
from pipeline_viz.render import phrases
from pipeline_viz.render.figures import plots, scales, typeset
from pipeline_viz.render.figures.captions import draw_chains, draw_panel_title
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.panels import Panel, cell_note, select_panels, window_notes
from pipeline_viz.render.figures.sheet import (
    BODY,
    DASHES,
    FINE,
    MARGIN,
    PIXELS_PER_POINT,
    SMALL,
    WIDTH,
    Box,
    Sheet,
)
from pipeline_viz.render.figures.ticks import Span, Ticks, count_ticks, index_ticks, length
from pipeline_viz.render.theme import STACKED_CLASSES, Theme, class_colours
from pipeline_viz.results import Evaluation

_STRIP, _STRIP_GAP, _COLUMN_GAP = 40, 6, 26


class _RunFigure:
    """The layout that the three kinds share. Each supplies its legend and its plots."""

    kind: str
    row_name = "sample"
    strip_name = ""  # none, for a figure without strips
    by_sample = True

    def __init__(self, evaluation: Evaluation, theme: Theme) -> None:
        self.evaluation, self.theme, self.sheet = evaluation, theme, Sheet(theme)
        selection = select_panels(evaluation, by_worker=self.by_sample)
        self.panels, self.columns, self.notes = selection.panels, selection.columns, selection.notes
        self.indent = 18 if self.panels[0].row else 0
        rows = -(-len(self.panels) // self.columns)
        # Whole pixels for each of 100 rows, and at least one for each of the most that there can be.
        self.height = 150 + 50 * ((rows == 1) + (rows <= 2 and not self.strip_name and self.columns < 3))

    def row_ticks(self) -> Ticks:
        return index_ticks(self.samples, self.height, across=False)

    def strip_top(self) -> int:
        return 1

    def prepare(self, legend: Legend) -> None:
        """Choose the colours for the fitted panels, and explain them."""
        raise NotImplementedError

    def plot(self, axes: Axes, box: Box, panel: Panel) -> None:
        raise NotImplementedError

    def plot_strip(self, axes: Axes, panel: Panel) -> Ticks:
        raise NotImplementedError

    @property
    def samples(self) -> Span:
        bins = self.panels[0].grid.samples
        return bins.start, max(bins.stop, bins.start + 1)

    def draw(self) -> Figure:
        sheet, evaluation = self.sheet, self.evaluation
        left, width, pitch = self._columns()
        pixels = self.height * PIXELS_PER_POINT, width * PIXELS_PER_POINT
        self.panels = [
            each.fitted(*pixels, length(self.samples), length(self._steps(each))) for each in self.panels
        ]

        legend = Legend(sheet, self._header() + 4)
        self.prepare(legend)
        plots.explain_passes(legend, self.theme, [(each, self._steps(each)) for each in self.panels], width)
        if self.by_sample:
            plots.explain_marks(legend, self.theme, self.panels)

        y = round(legend.bottom)
        titled = any(panel.title or panel.shared for panel in self.panels)
        for first in range(0, len(self.panels), self.columns):
            top = y + (22 if titled else 10)
            for column, panel in enumerate(self.panels[first : first + self.columns]):
                bottom = self._panel(Box(left + column * pitch, top, width, self.height), panel, column)
                if first + column + self.columns >= len(self.panels):
                    sheet.text(left + column * pitch + width / 2, bottom + 25, "step", align="center")
            y = round(bottom) + 17
        size = evaluation.header.facts.size if self.by_sample else None
        notes = [*self.notes, *window_notes(self.panels, size), *phrases.caveats([evaluation])]
        return sheet.finish(y + 14, notes, phrases.provenance([(evaluation.engine, evaluation.seed)]))

    def _columns(self) -> tuple[int, int, int]:
        """Where the first panel begins, how wide each is, and how far apart they begin."""
        labels = max(self.row_ticks().widest, count_ticks(self.strip_top()).widest)
        left = round(MARGIN + 21 + self.indent + labels)
        marks = plots.marks_width(self.panels) if self.by_sample else 0
        names = plots.names_width(self.panels[0].trial.class_runs, self.height) if self.by_sample else 0
        last_step = max(panel.grid.steps.stop for panel in self.panels)
        overhang = index_ticks((self.panels[0].grid.steps.start, last_step + 1), 200, across=True).widest / 2
        gap = max(_COLUMN_GAP if self.columns < 4 else 16, marks + 12, 2 * overhang + 6)
        room = WIDTH - MARGIN - max(marks + names, overhang - 8) - left
        width = int((room - gap * (self.columns - 1)) / self.columns)
        return left, width, round(width + gap)

    def _header(self) -> float:
        sheet, evaluation = self.sheet, self.evaluation
        room = WIDTH - 2 * MARGIN
        y = sheet.heading(evaluation.name, phrases.HEADINGS[self.kind])
        y = sheet.paragraph(MARGIN, y, room, evaluation.description, BODY, self.theme.ink)
        facts = phrases.source_facts(evaluation)
        if len(evaluation.header.streams) == 1:
            facts.append(phrases.stream_facts(self.panels[0].grid))
        y = sheet.paragraph(MARGIN, y + 1, room, " · ".join(facts), SMALL, self.theme.muted)
        streams = list(dict.fromkeys(panel.grid.name for panel in self.panels))
        return draw_chains(sheet, MARGIN, y + 5, room, evaluation, streams, SMALL)

    def _steps(self, panel: Panel) -> Span:
        """Each stream counts its own steps."""
        start = panel.grid.steps.start
        stops = (each.grid.steps.stop for each in self.panels if each.grid.name == panel.grid.name)
        return start, max(start + 1, *stops)

    def _panel(self, box: Box, panel: Panel, column: int) -> float:
        sheet, steps = self.sheet, self._steps(panel)
        draw_panel_title(sheet, box, panel)
        axes = plots.main_axes(sheet, box, panel.grid, steps, labelled=not self.strip_name)
        self.row_ticks().put_on(axes.yaxis, labelled=column == 0)
        self.plot(axes, box, panel)
        if self.by_sample:
            plots.sample_marks(sheet, axes, box, panel, named=column == self.columns - 1)
        if column == 0:
            middle = box.top + box.height / 2
            sheet.text(MARGIN + 4 + self.indent, middle, self.row_name, upright=True)
            if panel.row:
                row = typeset.shorten(panel.row, box.height, BODY, bold=True)
                sheet.text(MARGIN + 4, middle, row, BODY, bold=True, upright=True)
        if not self.strip_name:
            return box.bottom
        box = Box(box.left, box.bottom + _STRIP_GAP + 3, box.width, _STRIP)
        axes = plots.step_axes(sheet, box, panel.grid, steps, self.theme.paper, labelled=True)
        self.plot_strip(axes, panel).put_on(axes.yaxis, labelled=column == 0)
        if column == 0:
            sheet.text(
                MARGIN + 4 + self.indent, box.top + box.height / 2, self.strip_name, FINE, upright=True
            )
        return box.bottom


class FootprintFigure(_RunFigure):
    kind = "footprint"

    def prepare(self, legend: Legend) -> None:
        self.scale = scales.footprint_scale([(panel.grid, panel.layer) for panel in self.panels])
        self.notes.insert(0, cell_note(self.panels))
        legend.scale(self.scale)

    def plot(self, axes: Axes, box: Box, panel: Panel) -> None:
        grid = panel.grid
        pixels = self.scale.paint(scales.footprint_values(self.scale, grid, panel.layer), self.theme)
        plots.heatmap(axes, box, self.theme, pixels, grid.samples, grid.steps, self.samples)


class CumulativeFigure(_RunFigure):
    kind = "cumulative"
    strip_name = "times seen"

    def strip_top(self) -> int:
        return max(1, *(int(panel.grid.most.max(initial=0)) for panel in self.panels))

    def prepare(self, legend: Legend) -> None:
        self.scale = scales.cumulative_scale([(panel.grid, panel.layer) for panel in self.panels])
        if self.samples[1] - self.samples[0] < self.evaluation.header.facts.size:
            self.notes.insert(0, "The strips also cover the samples outside the window.")
        self.notes.insert(0, cell_note(self.panels))
        legend.scale(self.scale)
        plots.explain_strip(legend, self.theme)

    def plot(self, axes: Axes, box: Box, panel: Panel) -> None:
        grid = panel.grid
        pixels = self.scale.paint(grid.times_seen(panel.layer), self.theme)
        plots.heatmap(axes, box, self.theme, pixels, grid.samples, grid.steps, self.samples)

    def plot_strip(self, axes: Axes, panel: Panel) -> Ticks:
        return plots.seen_strip(axes, self.theme, panel, self.strip_top())


class ClassFigure(_RunFigure):
    """A few classes are stacked, each in its colour; more become the rows of a heatmap."""

    kind = "classes"
    strip_name = "classes"
    by_sample = False

    def __init__(self, evaluation: Evaluation, theme: Theme) -> None:
        super().__init__(evaluation, theme)
        named = evaluation.header.facts.class_names
        self.names = (*named, "unknown")[: _mix(self.panels[0]).classes.stop]
        self.stacked = len(named) <= STACKED_CLASSES
        self.colours = class_colours(len(named), theme) if self.stacked else []
        self.row_name = "share of a batch" if self.stacked else "class"

    def row_ticks(self) -> Ticks:
        if self.stacked:
            return Ticks([0, 0.5, 1], ["0%", "50%", "100%"])
        if len(self.names) * 1.25 * FINE > self.height:
            return index_ticks((0, len(self.names)), self.height, across=False)
        labels = [typeset.shorten(name, 70, FINE) for name in self.names]
        return Ticks([index + 0.5 for index in range(len(labels))], labels)

    def strip_top(self) -> int:
        mixes = map(_mix, self.panels)
        return max(1, *(max(int(mix.most.max(initial=0)), round(mix.ideal + 0.49)) for mix in mixes))

    def prepare(self, legend: Legend) -> None:
        if self.stacked:
            legend.title("Class")
            for name, colour in zip(self.names, self.colours, strict=False):
                legend.patch([colour], name, gap=18 if name is self.names[-1] else 9)
        else:
            self.scale = scales.class_scale([_mix(panel) for panel in self.panels])
            legend.scale(self.scale)
        banded = any((_mix(panel).fewest < _mix(panel).most).any() for panel in self.panels)
        plots.explain_strip(legend, self.theme, banded)
        legend.level(self.theme.warning, "ideal", dashed=True)
        widths = sorted({panel.grid.steps.width for panel in self.panels})
        columns = " or ".join(f"{each:,}" for each in widths[:-1]) + " or " * (len(widths) > 1)
        notes = [f"A column is {columns}{phrases.counted(widths[-1], 'step')}."]
        if (together := _mix(self.panels[0]).classes.width) > 1:
            notes.append(f"A row is {together:,} classes.")
        self.notes[:0] = [*notes, "The strips count the different classes in single batches."]

    def plot(self, axes: Axes, box: Box, panel: Panel) -> None:
        mix, steps = _mix(panel), panel.grid.steps
        if self.stacked:
            plots.class_stack(axes, mix, steps, self.colours)
        else:
            pixels = self.scale.paint(mix.enrichment, self.theme)
            plots.heatmap(axes, box, self.theme, pixels, mix.classes, steps, (0, mix.classes.stop))

    def plot_strip(self, axes: Axes, panel: Panel) -> Ticks:
        mix = _mix(panel)
        axes.axhline(mix.ideal, color=self.theme.warning, lw=1, ls=DASHES, zorder=5)
        return plots.strip(
            axes, self.theme, panel.grid.steps, self.strip_top(), mix.mean, (mix.fewest, mix.most)
        )


def _mix(panel: Panel) -> ClassMix:
    assert panel.grid.classes is not None
    return panel.grid.classes
