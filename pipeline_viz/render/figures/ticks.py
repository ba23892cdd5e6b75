"""Few, round tick labels that are known to fit."""

from dataclasses import dataclass

from matplotlib.axis import Axis

from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.scales import round_values
from pipeline_viz.render.figures.sheet import FINE
from pipeline_viz.render.phrases import short_numbers

Span = tuple[int, int]


@dataclass(frozen=True)
class Ticks:
    places: list[float]
    labels: list[str]

    @property
    def widest(self) -> float:
        return max((typeset.width(label, FINE) for label in self.labels), default=0)

    def put_on(self, axis: Axis, labelled: bool = True) -> None:
        if labelled:
            axis.set_ticks(self.places, self.labels, family=typeset.families("".join(self.labels)))
        else:
            axis.set_ticks([])


def length(span: Span) -> int:
    return span[1] - span[0]


def index_ticks(span: Span, points: float, across: bool) -> Ticks:
    """For an axis so many `points` long, on which index i takes up the stretch from i to i + 1."""
    start, stop = span
    pitch = typeset.width(f"{stop:,}", FINE) + 20 if across else 26
    values = round_values(start, stop, min(int(points / pitch), 6)) or [start]
    if stop - start > (16 if across and not start else 40):
        return Ticks(values, short_numbers(values))
    # Single cells are wide enough that a tick on an edge would leave in doubt which one it names.
    values = [value for value in values if value < stop] or [start]
    return Ticks([value + 0.5 for value in values], short_numbers(values))


def count_ticks(top: float) -> Ticks:
    """For a low strip that runs from 0 to `top`."""
    values: list[float] = [0, 1, 2] if top == 2 else [0, int(top)]
    return Ticks(values, short_numbers(values))
