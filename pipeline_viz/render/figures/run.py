"""The footprint, cumulative and classes figures of one run, and their panels alone."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline_viz.render import blame, phrases
from pipeline_viz.render.figures import bars, plots, style, typeset
from pipeline_viz.render.figures.notes import window_notes
from pipeline_viz.render.figures.page import Page
from pipeline_viz.render.figures.panels import Panel, Selection
from pipeline_viz.render.figures.views import VIEWS, PanelView
from pipeline_viz.render.look import Look
from pipeline_viz.results import Evaluation

_STRIP = 0.26  # of the height of the plot above it
_SLIDE_LEGEND_AND_FOOTER = 0.9  # inches


def run_figure(kind: str, evaluation: Evaluation, selection: Selection, look: Look) -> Figure:
    page, stripped = Page(look), bool(VIEWS[kind].strip_name)
    _header(page, kind, evaluation, selection.panels)
    rows, columns = len(selection.rows), max(map(len, selection.rows))
    line = look.fonts.small / 72
    around = rows * 3.6 * line + 1.6 * line  # titles, ticks and the name of the axis
    width = (look.inches - 9 * line) / columns - 2.5 * line
    height = min(
        3.4 if rows == 1 else 2.3 if stripped else 2.7, max(0.7 * width, 1.5 if look.inches < 8 else 2.1)
    )
    height *= 0.8 if look.narrow and rows > 1 else 1
    tall = 1 + _STRIP if stripped else 1
    height = min(height, max(page.spare - _SLIDE_LEGEND_AND_FOOTER - around, 1) / rows / tall)
    ratios = [2, 1] if selection.excerpted else [1] * columns
    fitted = [
        [
            each.fitted(width * columns * ratio / sum(ratios), height, look.resolution)
            for each, ratio in zip(row, ratios, strict=False)
        ]
        for row in selection.rows
    ]
    panels = [panel for row in fitted for panel in row]
    view = VIEWS[kind](panels, look, (width, height))
    _explain(page, view, kind, evaluation, selection)

    exhibit = blame.worst(evaluation, look.zoom.stream)
    blamed = exhibit.witness.workers if exhibit else ()
    heights = [1, _STRIP] * rows if stripped else [1] * rows
    places = page.figure.add_gridspec(len(heights), columns, height_ratios=heights, width_ratios=ratios)
    for number, row in enumerate(fitted):
        for column, panel in enumerate(row):
            across = slice(None) if selection.excerpted and len(row) == 1 else column
            down = range(2 * number, 2 * number + 2) if stripped else [number]
            stack = [page.add_axes(places[each, across]) for each in down]
            _panel(
                stack,
                view,
                panel,
                first=column == 0,
                last=column == columns - 1,
                blamed=panel.worker in blamed,
            )
            if number == rows - 1 or column >= len(fitted[number + 1]):
                stack[-1].set_xlabel("step")
    if stripped:
        page.figure.align_ylabels()
    provenance = phrases.provenance([(evaluation.engine, evaluation.seed)])
    return page.finish(rows * height * tall + around, provenance)


def panel_alone(kind: str, panel: Panel, look: Look, axes: Axes) -> None:
    """Into axes of any figure. The key to its colours goes below it."""
    style.dress(axes, look)
    size = style.inches(axes)
    panel = panel.fitted(*size, axes.figure.dpi)
    view = VIEWS[kind]([panel], look, size)
    view.plot(axes, panel, named=True)
    axes.set(xlabel="step", ylabel=view.row_name)
    if title := panel.full_title:
        style.title(axes, look, title)
    if not look.bare:
        view.key_below(axes)


def _header(page: Page, kind: str, evaluation: Evaluation, panels: Sequence[Panel]) -> None:
    look, theme = page.look, page.look.colours
    exhibit, cramped = blame.worst(evaluation, look.zoom.stream), look.narrow or look.slide
    page.heading(evaluation.name, phrases.HEADINGS[kind])
    if not (cramped and exhibit):
        page.text(evaluation.description)
    facts = phrases.about_the_source(evaluation)
    if len(evaluation.header.streams) == 1:
        facts.append(phrases.stream_facts(panels[0].grid))
    if cramped:
        page.note(f"{', '.join(facts)}.")
    else:
        page.text(phrases.dotted(facts), theme.muted, small=True)
    streams = list(dict.fromkeys(panel.grid.name for panel in panels))
    for name in streams[: 2 if cramped else 4]:
        label = name if len(evaluation.header.streams) > 1 else ""
        page.chips(blame.marked_chips(evaluation, name, exhibit), label)
    if exhibit:
        colour = theme.muted if exhibit.finding.severity == "note" else theme.warning
        page.text(blame.statement(evaluation, exhibit), colour, small=cramped)


def _explain(page: Page, view: PanelView, kind: str, evaluation: Evaluation, selection: Selection) -> None:
    theme, panels, by_sample = page.look.colours, view.panels, kind != "classes"
    view.explain(page.legend)
    plots.explain_steps(page.legend, theme, panels, view.size[0])
    size = evaluation.header.facts.size
    notes = [*view.notes(), *selection.notes]
    if by_sample:
        bars.explain_bars(page.legend, theme, panels)
        exhibit = blame.worst(evaluation, page.look.zoom.stream)
        shown = {each.worker for each in panels}
        blamed = shown.intersection(exhibit.witness.workers if exhibit else ())
        notes += phrases.sample_facts(evaluation, panels[0].grid, blamed or shown)
    if view.strip_name and page.look.zoom.samples:
        notes.append("The strips also cover the samples outside the window.")
    notes += window_notes(panels, page.look.zoom, size if by_sample else None, kind == "footprint")
    for note in (*notes, *phrases.caveats([evaluation])):
        page.note(note)


def _panel(
    stack: Sequence[Axes], view: PanelView, panel: Panel, first: bool, last: bool, blamed: bool
) -> None:
    look, main = view.look, stack[0]
    view.plot(main, panel, named=last and not look.narrow)
    if title := typeset.shorten(panel.title, 72 * view.size[0], look.fonts.small, bold=True):
        style.title(main, look, title, look.colours.warning if blamed else None)
    if view.strip_name:
        view.plot_strip(stack[1], panel)
        main.set_xticks([])
    for axes, name in zip(stack, (view.row_name, view.strip_name), strict=False):
        row = typeset.shorten(panel.row, 72 * view.size[1], look.fonts.small) if axes is main else ""
        if first:
            axes.set_ylabel(f"{row}\n{name}".strip(), family=typeset.families(row))
        else:
            axes.set_yticks([])
