"""One HTML page that needs no network. `page.html` has its words, and the scripts draw its plots."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib import resources

import jinja2

from pipeline_viz.findings import Metric
from pipeline_viz.model import Role
from pipeline_viz.render import blame, phrases, terminal
from pipeline_viz.render.look import Look
from pipeline_viz.render.report.card import Card
from pipeline_viz.render.report.data import packed_grids
from pipeline_viz.render.theme import THEMES, Theme
from pipeline_viz.results import Evaluation
from pipeline_viz.support.text import counted

_SCRIPTS = ("plots.js", "tiles.js", "card.js")  # one module, in this order
_PAGE_BYTES = 4_500_000  # for the plots' data and the pictures
_DIFF_LINES = {"+": "added", "-": "removed", "@": "context"}

_MetricRows = dict[str, list[Metric | None]]


def report_html(cards: Sequence[Card], look: Look) -> str:
    evaluations = [card.evaluation for card in cards]
    plates = [
        each for card in cards for each in (*card.finding_plates.values(), *card.plates.values()) if each
    ]
    left = _PAGE_BYTES - sum(len(each.light) + len(each.dark) for each in plates)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": _number, "place": terminal.place, "diff_lines": _diff_lines}
    page = environment.from_string(_asset("page.html")).render(
        title=look.title or phrases.versus(evaluations),
        cards=cards,
        stream=look.zoom.stream,
        metrics=_metrics(evaluations),
        training={
            info.name for each in evaluations for info in each.header.streams if info.role is Role.TRAINS
        },
        provenance=phrases.provenance([(each.engine, each.seed) for each in evaluations]),
        grids=packed_grids(cards, look, max(left, _PAGE_BYTES // 4)),
        colours={name: _colours(theme) for name, theme in THEMES.items()},
        style=_asset("page.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
        phrases=phrases,
        counted=counted,
        blame=blame,
    )
    return page.encode(errors="replace").decode()  # a file name may hold bytes that are not text


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _colours(theme: Theme) -> str:
    named = {name: value for name, value in asdict(theme).items() if isinstance(value, str)}
    for name, pair in (("class", theme.class_bands), ("file", theme.file_bands)):
        named |= {f"{name}_even": pair[0], f"{name}_odd": pair[1]}
    return " ".join(f"--{name.replace('_', '-')}: {value};" for name, value in named.items())


def _metrics(evaluations: Sequence[Evaluation]) -> dict[str, _MetricRows]:
    """By stream and by metric, a value for each run."""
    streams = {}
    for stream in dict.fromkeys(name for each in evaluations for name in each.streams):
        measured = [each.streams[stream].metrics if stream in each.streams else {} for each in evaluations]
        names = dict.fromkeys(name for metrics in measured for name in metrics)
        streams[stream] = {name: [metrics.get(name) for metrics in measured] for name in names}
    return streams


def _number(value: float) -> str:
    if value == round(value) or abs(value) >= 1000:
        return f"{round(value):,}".replace("-", "−")
    return (f"{value:.3f}" if abs(value) >= 0.001 else f"{value:.1e}").replace("-", "−")


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each with its class."""
    return [(_DIFF_LINES.get(line[:1], ""), line) for line in terminal.changes(diff)]
