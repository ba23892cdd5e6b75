"""The words above panels: op chains and titles."""

from collections.abc import Sequence

from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.panels import Panel
from pipeline_viz.render.figures.sheet import FINE, SMALL, Box, Sheet
from pipeline_viz.results import Evaluation


def draw_chains(
    sheet: Sheet, x: float, y: float, room: float, evaluation: Evaluation, streams: Sequence[str], size: float
) -> float:
    """One chain, or each stream's after its name."""
    chains = {name: evaluation.chains[name] for name in streams if evaluation.chains.get(name)}
    if len(evaluation.header.streams) == 1:
        return sheet.chain(x, y, room, "".join(chains.values()), size)
    names = [typeset.shorten(name, room / 5, size, bold=True) for name in chains]
    indent = max((typeset.width(name, size, bold=True) for name in names), default=0) + 8
    for name, chain in zip(names, chains.values(), strict=True):
        sheet.text(x, y + 8, name, size, bold=True)
        y = sheet.chain(x + indent, y, room - indent, chain, size)
    return y


def draw_panel_title(sheet: Sheet, box: Box, panel: Panel) -> None:
    y = box.top - 11
    totals = panel.grid.totals
    count = f"{max(totals.shared_by_streams, totals.shared_by_workers):,}"
    title = typeset.shorten(panel.title, box.width, SMALL, bold=True)
    room = box.width - (sheet.text(box.left, y, title, bold=True) + 6 if title else 0)
    # The bar beside the panel marks the shared samples even where there is no room to count them.
    fitting = [
        words for words in (panel.shared, f"{count} shared", count) if typeset.width(words, FINE) <= room
    ]
    if panel.shared and fitting:
        sheet.text(box.right, y, fitting[0], FINE, sheet.theme.shared, align="right")
