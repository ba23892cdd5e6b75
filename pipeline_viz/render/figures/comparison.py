"""Recipes side by side: for each, its footprint above its cumulative view."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from pipeline_viz.render import phrases
from pipeline_viz.render.figures import plots, scales, typeset
from pipeline_viz.render.figures.captions import draw_chains, draw_panel_title
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.panels import Panel, cell_note, require_grids, window_notes
from pipeline_viz.render.figures.sheet import FINE, MARGIN, PIXELS_PER_POINT, WIDTH, Box, Sheet
from pipeline_viz.render.figures.ticks import Span, count_ticks, index_ticks, length
from pipeline_viz.render.theme import Theme
from pipeline_viz.results import Evaluation

_MAX_STREAMS = 3
_STRIP, _GAP = 30, 11
_SHARED_RATIO = 4  # axes further apart than this would squash the smaller recipe, so each keeps its own


@dataclass
class _Card:
    """One recipe, as wide as it has streams."""

    evaluation: Evaluation
    panels: list[Panel]


class ComparisonFigure:
    def __init__(self, evaluations: Sequence[Evaluation], theme: Theme) -> None:
        self.theme, self.sheet = theme, Sheet(theme)
        self.cards = [_card(evaluation) for evaluation in evaluations]
        self.rows = _pack(self.cards)
        self.height = 150 if len(self.rows) == 1 else 100
        self.same_rows = len({(self._samples(panel), self._top(panel)) for panel in self.panels}) == 1
        self._place_columns()
        pixels = self.height * PIXELS_PER_POINT, self.width * PIXELS_PER_POINT
        for card in self.cards:
            card.panels = [
                each.fitted(*pixels, length(self._samples(each)), length(self._steps(each)))
                for each in card.panels
            ]
        cells = [(panel.grid, panel.layer) for panel in self.panels]
        self.footprint, self.cumulative = scales.footprint_scale(cells), scales.cumulative_scale(cells)

    @property
    def panels(self) -> list[Panel]:
        return [panel for card in self.cards for panel in card.panels]

    def draw(self) -> Figure:
        sheet, theme, panels = self.sheet, self.theme, self.panels
        names = " vs ".join(card.evaluation.name for card in self.cards)
        title = names if len(self.cards) <= 3 else phrases.counted(len(self.cards), "recipe")
        legend = Legend(sheet, sheet.heading(title, "What each step drew, and what has been seen so far") + 2)
        legend.scale(self.footprint)
        legend.scale(self.cumulative)
        plots.explain_strip(legend, theme)
        plots.explain_passes(legend, theme, [(panel, self._steps(panel)) for panel in panels], self.width)
        plots.explain_marks(legend, theme, panels)
        y = legend.bottom
        for row in self.rows:
            sheet.line([MARGIN, WIDTH - MARGIN], [y + 6, y + 6], theme.frame, 0.5)
            y = self._row(row, y + 12)
        runs = [(card.evaluation.engine, card.evaluation.seed) for card in self.cards]
        caveats = phrases.caveats([card.evaluation for card in self.cards])
        return sheet.finish(y, [*self._notes(), *caveats], phrases.provenance(runs))

    def _place_columns(self) -> None:
        panels = self.panels
        columns = max(sum(len(card.panels) for card in row) for row in self.rows)
        labels = max(
            max(
                index_ticks(self._samples(each), self.height, False).widest,
                count_ticks(self._top(each)).widest,
            )
            for each in panels
        )
        overhang = max(index_ticks(self._steps(each), 150, across=True).widest for each in panels) / 2
        marks = plots.marks_width(panels)
        gap = max(marks + (18 if self.same_rows else labels + 14), 2 * overhang + 6)
        self.left = round(MARGIN + 21 + labels)
        room = WIDTH - MARGIN - max(marks, overhang - 8) - self.left
        self.width = int((room - gap * (columns - 1)) / columns)
        self.pitch = round(self.width + gap)

    def _row(self, cards: Sequence[_Card], y: float) -> float:
        column, bottoms = 0, []
        for card in cards:
            x = self.left + column * self.pitch
            room = min(len(card.panels) * self.pitch - 18, WIDTH - MARGIN - x)
            bottoms.append(self._caption(card, x, y, room))
            column += len(card.panels)
        panels = [panel for card in cards for panel in card.panels]
        top = round(max(bottoms)) + (20 if any(each.title or each.shared for each in panels) else 7)
        for column, panel in enumerate(panels):
            bottom = self._column(panel, Box(self.left + column * self.pitch, top, self.width, self.height))
        return bottom + 30

    def _caption(self, card: _Card, x: float, y: float, room: float) -> float:
        sheet, evaluation = self.sheet, card.evaluation
        size = next((each for each in (12, 10.5) if typeset.width(evaluation.name, each, True) <= room), 9)
        taken = sheet.text(x, y + 8, typeset.shorten(evaluation.name, room, size, bold=True), size, bold=True)
        if evaluation.findings:
            worst = evaluation.findings[0]
            colour = self.theme.muted if worst.severity == "note" else self.theme.warning
            if taken + 8 + typeset.width(worst.rule, FINE) <= room:
                sheet.text(x + taken + 8, y + 9, worst.rule, FINE, colour)
            else:
                y += 13
                sheet.text(x, y + 10, worst.rule, FINE, colour)
        y = sheet.paragraph(x, y + 18, room, evaluation.description, FINE, self.theme.muted)
        if not self._same_source():
            y = sheet.paragraph(
                x, y, room, " · ".join(phrases.source_facts(evaluation)), FINE, self.theme.ink
            )
        return draw_chains(sheet, x, y + 3, room, evaluation, [each.grid.name for each in card.panels], FINE)

    def _column(self, panel: Panel, box: Box) -> float:
        sheet, theme, grid = self.sheet, self.theme, panel.grid
        samples, steps = self._samples(panel), self._steps(panel)
        first = box.left == self.left
        labelled = first or not self.same_rows
        draw_panel_title(sheet, box, panel)
        for name, pixels in (
            (
                "drawn",
                self.footprint.paint(scales.footprint_values(self.footprint, grid, panel.layer), theme),
            ),
            ("seen", self.cumulative.paint(grid.times_seen(panel.layer), theme)),
        ):
            axes = plots.main_axes(sheet, box, grid, steps, labelled=False)
            index_ticks(samples, box.height, across=False).put_on(axes.yaxis, labelled)
            plots.heatmap(axes, box, theme, pixels, grid.samples, grid.steps, samples)
            plots.sample_marks(sheet, axes, box, panel)
            if first:
                sheet.text(MARGIN + 4, box.top + box.height / 2, f"samples {name}", upright=True)
            box = Box(box.left, box.bottom + _GAP, box.width, box.height)
        box = Box(box.left, box.top, box.width, _STRIP)
        axes = plots.step_axes(sheet, box, grid, steps, theme.paper, labelled=True)
        plots.seen_strip(axes, theme, panel, self._top(panel)).put_on(axes.yaxis, labelled)
        if first:
            sheet.text(MARGIN + 4, box.top + box.height / 2, "times seen", FINE, upright=True)
        sheet.text(box.left + box.width / 2, box.bottom + 24, "step", align="center")
        return box.bottom

    def _samples(self, panel: Panel) -> Span:
        start = panel.grid.samples.start
        lengths = [each.grid.samples.stop - start for each in self.panels]
        return start, start + _shared(panel.grid.samples.stop - start, lengths)

    def _steps(self, panel: Panel) -> Span:
        start = panel.grid.steps.start
        lengths = [each.grid.steps.stop - start for each in self.panels if each.grid.name == panel.grid.name]
        return start, start + _shared(panel.grid.steps.stop - start, lengths)

    def _top(self, panel: Panel) -> int:
        tops = [int(each.grid.most.max(initial=0)) for each in self.panels]
        return _shared(int(panel.grid.most.max(initial=0)), tops)

    def _same_source(self) -> bool:
        return len({tuple(phrases.source_facts(card.evaluation)) for card in self.cards}) == 1

    def _notes(self) -> list[str]:
        panels, evaluations = self.panels, [card.evaluation for card in self.cards]
        notes = [f"{', '.join(phrases.source_facts(evaluations[0]))}."] if self._same_source() else []
        notes += [cell_note(panels), "Shown: the first trial of each."]
        if any(len(each.header.streams) > _MAX_STREAMS for each in evaluations):
            notes.append(f"Streams after the first {_MAX_STREAMS} are left out.")
        step_axes = {(panel.grid.name, self._steps(panel)) for panel in panels}
        if len(set(map(self._samples, panels))) > 1 or len(step_axes) > len(dict(step_axes)):
            notes.append("The sizes are too far apart to share every axis; colours are shared.")
        widest = sorted(panels, key=lambda panel: -panel.grid.samples.stop)
        return [*notes, *window_notes(widest, max(each.header.facts.size for each in evaluations))]


def _card(evaluation: Evaluation) -> _Card:
    trial = require_grids(evaluation)[0]
    grids = list(trial.streams.values())[:_MAX_STREAMS]
    return _Card(evaluation, [Panel(grid.name if len(grids) > 1 else "", trial, grid) for grid in grids])


def _pack(cards: Sequence[_Card]) -> list[list[_Card]]:
    """Rows of three columns, or of four where that saves a row."""

    def rows_of(columns: int) -> list[list[_Card]]:
        rows: list[list[_Card]] = [[]]
        for card in cards:
            if sum(len(each.panels) for each in (*rows[-1], card)) > columns:
                rows.append([])
            rows[-1].append(card)
        return rows

    return min(rows_of(3), rows_of(4), key=len)


def _shared(own: int, lengths: Sequence[int]) -> int:
    longest = max(lengths)
    alike = all(each * _SHARED_RATIO >= longest for each in lengths if each)
    return max(longest if alike else own, 1)
