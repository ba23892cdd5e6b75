"""Runs side by side, on shared colours and, where their sizes allow, shared axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline_viz.render import blame, phrases
from pipeline_viz.render.figures import bars, plots, style, typeset
from pipeline_viz.render.figures.notes import window_notes
from pipeline_viz.render.figures.page import Page
from pipeline_viz.render.figures.panels import Panel, PanelPicker, passes_named
from pipeline_viz.render.figures.scales import shared_length
from pipeline_viz.render.figures.views import VIEWS, CumulativeView, PanelView
from pipeline_viz.render.look import Look
from pipeline_viz.render.picture import Picture
from pipeline_viz.results import Evaluation

_STRIP = 0.22
_HOW_TO_READ = {
    "stages": "A tile is a sample, coloured by stored place or class. A bar below marks a second copy.",
    "buffer": "One is drawn from the buffer, and the next in line takes its slot.",
}
_BOTH = "What each step drew, and what has been seen so far"


@dataclass(frozen=True)
class _Column:
    evaluation: Evaluation
    panel: Panel
    leads: bool  # it is the first stream of its run


@dataclass(frozen=True)
class _Band:
    """One view's plots or strips, for every column."""

    view: PanelView
    name: str
    strip: bool = False


def comparison_figure(kind: str | None, evaluations: Sequence[Evaluation], look: Look) -> Figure:
    """Without a kind, each run's footprint above its cumulative view."""
    page, line = Page(look), look.fonts.small / 72
    page.heading(
        phrases.versus(evaluations), phrases.HEADINGS[kind or "footprint"] if kind or look.slide else _BOTH
    )
    rows = _pack([_columns(each, evaluations[0], look, kind) for each in evaluations], look)
    columns = [column for row in rows for column in row]
    across = max(map(len, rows))
    width = (look.inches - 7 * line) / across - 3 * line
    height = min(max(0.68 * width, 1.0), 2.6 if kind else 2.1) * (1.25 if kind else 1)
    height = min(height, 1.2 / len(rows) ** 0.7) if look.slide else height
    bands = _bands(kind, columns, look, (width, height), len(rows))
    ratios = [_STRIP if band.strip else 1 for band in bands]
    places = page.figure.add_gridspec(len(rows) * len(bands), across, height_ratios=ratios * len(rows))
    same_rows = len({(each.down, each.grid.totals.most) for each in bands[0].view.panels}) == 1
    index = 0
    for number, row in enumerate(rows):
        for place, column in enumerate(row):
            stack = [page.add_axes(places[number * len(bands) + each, place]) for each in range(len(bands))]
            _plot(
                stack,
                bands,
                index,
                first=place == 0,
                labelled=place == 0 or not same_rows or kind == "classes",
            )
            brief = look.narrow or (look.slide and len(columns) > 3)
            _caption(page, stack[0], column, evaluations, brief, with_ops=not look.slide or len(rows) == 1)
            index += 1
    _explain(page, bands, evaluations, kind)
    page.figure.align_ylabels()
    body = len(rows) * (height * sum(ratios) + (4.5 + len(bands)) * line)
    return page.finish(body, phrases.provenance([(each.engine, each.seed) for each in evaluations]))


def stacked_figure(
    kind: str, evaluations: Sequence[Evaluation], pictures: Sequence[Picture], look: Look
) -> Figure:
    """For kinds that share no scale: a row for each run, with the panels of its own picture."""
    page = Page(look)
    page.heading(phrases.versus(evaluations), phrases.HEADINGS[kind])
    page.text(_HOW_TO_READ.get(kind, ""), look.colours.muted, small=True)
    across = max(len(each.panels) for each in pictures)
    if look.slide and len(pictures) > (most := 3 if across == 1 else 2):
        page.note(f"Shown: the first {most} of {len(pictures)}.")
        evaluations, pictures = evaluations[:most], pictures[:most]
    heights = [each.panel_height for each in pictures]
    beside = look.slide and across == 1 and len(pictures) > 1
    if beside:
        grid = page.subplots(1, len(pictures)).T
    else:
        grid = page.subplots(len(pictures), across, height_ratios=heights)
    for row, evaluation, picture in zip(grid, evaluations, pictures, strict=True):
        for axes, draw in zip(row, picture.panels.values(), strict=False):
            draw(axes)
        for axes in row[len(picture.panels) :]:
            axes.set_axis_off()
        page.caption(
            row[0], evaluation.name, remark=None if kind == "finding" else _verdict(evaluation, look)
        )
    return page.finish(sum(heights), phrases.provenance([(each.engine, each.seed) for each in evaluations]))


def _columns(evaluation: Evaluation, first: Evaluation, look: Look, kind: str | None) -> list[_Column]:
    picker = PanelPicker(evaluation, look)
    most = 1 if look.narrow or look.slide else 3
    streams = picker.streams(most)
    if len(picker.trial.streams) > most:  # like is compared with like
        streams = [
            name for name in PanelPicker(first, look).streams(most) if name in picker.trial.streams
        ] or streams
    worker = picker.workers(1)[0] if kind != "classes" else None
    columns = []
    for name in streams:
        parts = [name if len(picker.trial.streams) > 1 else "", "" if worker is None else f"worker {worker}"]
        panel = Panel(phrases.dotted(parts), picker.trial, picker.trial.streams[name], worker)
        columns.append(_Column(evaluation, panel, name == streams[0]))
    return columns


def _pack(runs: Sequence[list[_Column]], look: Look) -> list[list[_Column]]:
    """Rows of the fewest columns that need no further row. A run's streams stay together."""

    def rows_of(most: int) -> list[list[_Column]]:
        rows: list[list[_Column]] = [[]]
        for columns in runs:
            if rows[-1] and len(rows[-1]) + len(columns) > most:
                rows.append([])
            rows[-1] += columns
        return rows

    choices = (2,) if look.narrow else (2, 3) if look.inches < 8 else (3, 4, 5) if look.slide else (3, 4)
    return min(map(rows_of, choices), key=len)


def _bands(
    kind: str | None, columns: Sequence[_Column], look: Look, size: tuple[float, float], rows: int
) -> list[_Band]:
    def view(name: str) -> PanelView:
        panels = [_first_passes(each.panel) if name != "cumulative" else each.panel for each in columns]
        fitted = [_on_shared_axes(each, panels).fitted(*size, look.resolution) for each in panels]
        return VIEWS[name](fitted, look, size)

    if kind is not None:
        only = view(kind)
        return [
            _Band(only, only.row_name),
            *([_Band(only, only.strip_name, True)] if only.strip_name else []),
        ]
    footprint, cumulative = view("footprint"), view("cumulative")
    if look.slide:  # too low for both
        return [_Band(footprint, "sample"), *([_Band(cumulative, "seen", True)] if rows == 1 else [])]
    return [
        _Band(footprint, "samples drawn"),
        _Band(cumulative, "samples seen"),
        _Band(cumulative, "seen", True),
    ]


def _first_passes(panel: Panel) -> Panel:
    if not panel.grid.excerpts:
        return panel
    first = panel.grid.excerpts[0]
    title = phrases.dotted((panel.title, passes_named(first.passes)))
    return replace(panel, title=title, grid=first.grid)


def _on_shared_axes(panel: Panel, panels: Sequence[Panel]) -> Panel:
    def shared(own: tuple[int, int], others: Sequence[tuple[int, int]]) -> tuple[int, int]:
        return own[0], own[0] + shared_length(own[1] - own[0], [stop - start for start, stop in others])

    steps = shared(panel.across, [each.across for each in panels if each.grid.name == panel.grid.name])
    return replace(panel, steps=steps, samples=shared(panel.down, [each.down for each in panels]))


def _plot(stack: Sequence[Axes], bands: Sequence[_Band], index: int, first: bool, labelled: bool) -> None:
    panels, look = [band.view.panels[index] for band in bands], bands[0].view.look
    for axes, band, panel, below in zip(stack, bands, panels, [*panels[1:], None], strict=True):
        (band.view.plot_strip if band.strip else band.view.plot)(axes, panel)
        if below is not None and below.across == panel.across:
            axes.set_xticks([])
        if first:
            axes.set_ylabel(band.name)
        if not labelled:
            axes.set_yticks([])
    stack[-1].set_xlabel("step")
    if panels[0].title:
        room = 72 * bands[0].view.size[0]
        style.title(stack[0], look, typeset.shorten(panels[0].title, room, look.fonts.small, bold=True))


def _caption(
    page: Page, axes: Axes, column: _Column, evaluations: Sequence[Evaluation], brief: bool, with_ops: bool
) -> None:
    evaluation, look = column.evaluation, page.look
    exhibit = blame.worst(evaluation, look.zoom.stream)
    # Beside a real fault, the op of a mere note would look just as guilty.
    if any(finding.reaches("warning") for each in evaluations for finding in each.findings):
        exhibit = exhibit if exhibit and exhibit.finding.reaches("warning") else None
    chips = (
        blame.marked_chips(evaluation, column.panel.grid.name, exhibit) if with_ops and not look.bare else []
    )
    if not column.leads:
        page.caption(axes, "", chips=chips)
        return
    facts = "" if _same_source(evaluations) else phrases.dotted(phrases.about_the_source(evaluation))
    text = "" if brief or look.bare else f"{evaluation.description} {facts}".strip()
    page.caption(axes, evaluation.name, text, chips, remark=None if look.bare else _verdict(evaluation, look))


def _verdict(evaluation: Evaluation, look: Look) -> tuple[str, str] | None:
    exhibit = blame.worst(evaluation, look.zoom.stream)
    if exhibit is None:
        return None
    return (
        exhibit.finding.rule,
        look.colours.muted if exhibit.finding.severity == "note" else look.colours.warning,
    )


def _same_source(evaluations: Sequence[Evaluation]) -> bool:
    return len({tuple(phrases.about_the_source(each)) for each in evaluations}) == 1


def _explain(page: Page, bands: Sequence[_Band], evaluations: Sequence[Evaluation], kind: str | None) -> None:
    look, view = page.look, bands[0].view
    plotted = [band.view for band in bands if not band.strip]
    for each in plotted:
        each.explain(page.legend)
    if isinstance(last := bands[-1].view, CumulativeView) and last not in plotted:
        last.explain_strip(page.legend)
    panels = view.panels
    plots.explain_steps(page.legend, look.colours, [*panels, *bands[-1].view.panels], view.size[0])
    if kind != "classes":
        bars.explain_bars(page.legend, look.colours, panels)
    notes = [f"{', '.join(phrases.about_the_source(evaluations[0]))}."] if _same_source(evaluations) else []
    notes += view.notes()
    if any(each.header.trials > 1 for each in evaluations):
        notes.append("Shown: one trial of each.")
    if len(panels) < sum(len(each.header.streams) for each in evaluations):
        notes.append("Some streams are left out; --stream picks another.")
    step_axes = {(panel.grid.name, panel.across) for panel in panels}
    if len({panel.down for panel in panels}) > 1 or len(step_axes) > len(dict(step_axes)):
        notes.append("Not every axis is shared; the colours are.")
    size = None if kind == "classes" else max(each.header.facts.size for each in evaluations)
    notes += window_notes(panels, look.zoom, size, kind in (None, "footprint"))
    for note in (*notes, *phrases.caveats(evaluations)):
        page.note(note)
