"""The page around `finding`: a row for each finding, with the fault on the left and its fix on the right."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline_viz.analysis.exhibits.charts import Areas, Bars, Chart, Glyphs, Mosaic
from pipeline_viz.render import phrases
from pipeline_viz.render.chips import Chip, chips_of
from pipeline_viz.render.figures import style, typeset
from pipeline_viz.render.figures.finding.contrast import Contrast
from pipeline_viz.render.figures.finding.panels import draw_chart
from pipeline_viz.render.figures.page import Page
from pipeline_viz.render.figures.tiles import add_class_keys
from pipeline_viz.render.look import Look
from pipeline_viz.results import Evaluation, Exhibit, Run
from pipeline_viz.support.text import counted


def draw_findings(evaluation: Evaluation, look: Look, contrasts: Sequence[Contrast], more: int) -> Figure:
    """`more` findings were left out."""
    worst = contrasts[0].exhibit.finding
    # A lone chart keeps its half of a wide page, and the other half says why there is no fix.
    columns = 1 if look.narrow and not any(each.fixed for each in contrasts) else 2
    with style.own_style():
        page = Page(look)
        if len(contrasts) == 1:
            page.heading(worst.rule, "" if evaluation.name == worst.rule else evaluation.name)
            page.text(worst.message)
            page.text(f"Fix: {worst.fix.summary}." if worst.fix else "", look.colours.good)
        else:
            page.heading(evaluation.name, counted(len(contrasts) + more, "finding"))
            for each in contrasts:
                page.text(f"{each.exhibit.finding.rule}: {each.exhibit.finding.message}", small=True)
        if any(isinstance(each.yours, Mosaic) and each.yours.of_classes for each in contrasts):
            add_class_keys(page, evaluation.header.facts)
        page.note(f"Not shown: {counted(more, 'more finding')}." if more else "")
        if any(each.fix_is_shorter for each in contrasts):
            page.note("The fix was run for fewer epochs.")
        for note in phrases.caveats([evaluation]):
            page.note(note)
        heights = [_height(each.yours, look, columns) for each in contrasts]
        grid = page.subplots(len(contrasts), columns, height_ratios=heights)
        for contrast, row in zip(contrasts, grid, strict=True):
            _draw_row(page, contrast, row, alone=len(contrasts) == 1)
        return page.finish(sum(heights), phrases.provenance([(evaluation.engine, evaluation.seed)]))


def _height(chart: Chart, look: Look, columns: int) -> float:
    """In inches, with the labels and the legend."""
    width, line = look.inches / columns, 1.5 * look.fonts.small / 72
    if isinstance(chart, Glyphs):
        rows, across = map(int, chart.variants.shape)
        return rows * min(0.7, (width - 3 * line) / across) + 2.6 * line
    legend = isinstance(chart, Bars | Areas) and any(layer.name for layer in chart.layers)
    return min(0.72 * width, 1.4 if look.narrow else 2.5) + (2.6 + (1.6 if legend else 0)) * line


def _draw_row(page: Page, contrast: Contrast, row: Sequence[Axes], alone: bool) -> None:
    look, exhibit = page.look, contrast.exhibit
    finding, theme = exhibit.finding, look.colours
    width = look.inches / len(row) - 4 * look.fonts.small / 72

    yours, fixed = _chips(exhibit, look, width)
    draw_chart(row[0], look, contrast.yours, contrast.charts, width)
    summary, name = contrast.yours.summary, "yours" if alone else finding.rule
    page.caption(row[0], name, summary, yours, theme.warning)
    if contrast.fixed:
        draw_chart(row[1], look, contrast.fixed, contrast.charts, width)
        name = contrast.fixed_name if alone or not finding.fix else f"fixed: {finding.fix.summary}"
        page.caption(row[1], name, contrast.fixed.summary, fixed, theme.good)
        if look.narrow:
            row[1].set_ylabel("")
    elif len(row) > 1:
        row[1].set_axis_off()
        if finding.no_fix and not look.bare:
            page.caption(row[1], "no fix", finding.no_fix, colour=theme.muted)


def _chips(exhibit: Exhibit, look: Look, width: float) -> tuple[list[Chip], list[Chip]]:
    """The ops before and after the fix, unless they would take the charts' room."""

    def of(run: Run | None, blamed: int | None) -> list[Chip]:
        plan = run.plan if run else None
        if plan is None or exhibit.finding.stream not in plan.streams:
            return []
        return chips_of(plan.pipeline, exhibit.finding.stream, plan.facts.size, blamed)

    both, size = (of(exhibit.run, exhibit.op), of(exhibit.fixed, None)), look.fonts.fine
    longest = max(sum(typeset.width(chip.text, size) + 2.2 * size for chip in chips) for chips in both)
    lines = 0 if look.narrow or look.bare else 1.1 if look.slide else 2.5
    return both if longest <= lines * 72 * width else ([], [])


def draw_panel(axes: Axes, look: Look, contrast: Contrast, fixed: bool) -> None:
    """One side alone, with its words as the title."""
    chart, theme = contrast.fixed if fixed and contrast.fixed else contrast.yours, look.colours
    width, size = style.inches(axes)[0], look.fonts.small
    draw_chart(axes, look, chart, contrast.charts, width)
    name = contrast.fixed_name if fixed else contrast.exhibit.finding.rule
    text = "\n".join(typeset.wrap(f"{name}: {chart.summary}", 72 * width, size, 3))
    colour = theme.good if fixed else theme.warning
    axes.set_title(text, loc="left", size=size, color=colour, family=typeset.families(text), parse_math=False)
