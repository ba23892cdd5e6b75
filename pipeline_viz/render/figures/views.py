"""The three views of a panel's draws. Each has one colour scale for all the panels that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from matplotlib.axes import Axes

from pipeline_viz.analysis.grids.types import ClassMix
from pipeline_viz.render.figures import bars, plots, scales, typeset
from pipeline_viz.render.figures.legend import Legend
from pipeline_viz.render.figures.notes import cell_note
from pipeline_viz.render.figures.panels import Panel
from pipeline_viz.render.figures.style import DASHES
from pipeline_viz.render.figures.ticks import whole_ticks
from pipeline_viz.render.look import Look
from pipeline_viz.render.theme import STACKED_CLASSES, class_colours
from pipeline_viz.support.arrays import Floats, Ints
from pipeline_viz.support.text import counted


class PanelView(ABC):
    scale: scales.Scale
    row_name = "sample"
    strip_name: ClassVar[str] = ""  # none, for a view without a strip

    def __init__(self, panels: Sequence[Panel], look: Look, size: tuple[float, float]) -> None:
        """`size` is about the inches that each panel will have."""
        self.panels, self.look, self.theme, self.size = panels, look, look.colours, size

    @abstractmethod
    def explain(self, legend: Legend) -> None: ...

    @abstractmethod
    def notes(self) -> list[str]: ...

    @abstractmethod
    def _cells(self, axes: Axes, panel: Panel, named: bool) -> None: ...

    def plot(self, axes: Axes, panel: Panel, named: bool = False) -> None:
        plots.step_axis(axes, self.look, panel, self.size[0])
        self._cells(axes, panel, named)
        plots.say_if_empty(axes, self.look, panel)

    def plot_strip(self, axes: Axes, panel: Panel) -> None:
        plots.step_axis(axes, self.look, panel, self.size[0], topmost=False)

    def key_below(self, axes: Axes) -> None:
        """For a panel in someone else's figure, which has none of our legend."""
        plots.key_below(axes, self.look, self.scale.label, self.scale.swatches(self.theme))


class _SampleView(PanelView):
    @abstractmethod
    def _values(self, panel: Panel) -> Floats | Ints: ...

    def notes(self) -> list[str]:
        return [cell_note(self.panels)]

    def _cells(self, axes: Axes, panel: Panel, named: bool) -> None:
        grid, pixels = panel.grid, self.scale.paint(self._values(panel), self.theme)
        plots.heatmap(axes, self.theme, pixels, grid.samples, grid.steps, panel.down, self.size)
        whole_ticks(axes.yaxis, cells=True)
        bars.draw_bars(axes, self.look, panel, self.size[1], named)


class FootprintView(_SampleView):
    def __init__(self, panels: Sequence[Panel], look: Look, size: tuple[float, float]) -> None:
        super().__init__(panels, look, size)
        self.scale = scales.footprint_scale([(panel.grid, panel.layer) for panel in panels])

    def explain(self, legend: Legend) -> None:
        legend.scale(self.scale)

    def _values(self, panel: Panel) -> Floats | Ints:
        return scales.footprint_values(self.scale, panel.grid, panel.layer)


class CumulativeView(_SampleView):
    strip_name = "seen"

    def __init__(self, panels: Sequence[Panel], look: Look, size: tuple[float, float]) -> None:
        super().__init__(panels, look, size)
        self.scale = scales.cumulative_scale([(panel.grid, panel.layer) for panel in panels])

    def explain(self, legend: Legend) -> None:
        legend.scale(self.scale)
        self.explain_strip(legend)

    def explain_strip(self, legend: Legend) -> None:
        if any(panel.worker is None for panel in self.panels):
            legend.patch([self.theme.band], "fewest to most")
        legend.level(self.theme.line, "mean")

    def _values(self, panel: Panel) -> Floats:
        return panel.grid.times_seen(panel.layer)

    def plot_strip(self, axes: Axes, panel: Panel) -> None:
        super().plot_strip(axes, panel)
        grid = panel.grid
        tops = [int(each.grid.most.max(initial=0)) for each in self.panels]
        top = scales.shared_length(int(grid.most.max(initial=0)), tops)
        extremes = (grid.fewest, grid.most) if panel.worker is None else None
        plots.strip(axes, self.theme, grid.steps, top, grid.mean_seen(panel.layer), extremes)
        # Samples out of reach are no stream's members, so the band knows nothing of them.
        if grid.totals.unreached and panel.worker is None:
            axes.axhline(0, color=self.theme.ink, lw=2.2, zorder=3.5)


class ClassView(PanelView):
    """A few classes are stacked, each in its colour; more become the rows of a heatmap."""

    strip_name = "classes"

    def __init__(self, panels: Sequence[Panel], look: Look, size: tuple[float, float]) -> None:
        super().__init__(panels, look, size)
        self.mixes = [_mix(panel) for panel in panels]
        self.stacked = (
            len({mix.names for mix in self.mixes}) == 1 and len(self.mixes[0].names) <= STACKED_CLASSES
        )
        self.row_name = "class" if not self.stacked else "share" if look.slide else "share of a batch"
        self.scale = scales.class_scale(self.mixes)

    def explain(self, legend: Legend) -> None:
        if self.stacked:
            legend.title("Class")
            names = _names(max(self.mixes, key=lambda mix: mix.classes.stop))
            for index, (name, colour) in enumerate(zip(names, self._colours(), strict=False), 1):
                legend.patch([colour], typeset.shorten(name, 140, self.look.fonts.small), index < len(names))
        else:
            legend.scale(self.scale)
        if any((mix.fewest < mix.most).any() for mix in self.mixes):
            legend.patch([self.theme.band], "fewest to most")
        legend.level(self.theme.line, "mean")
        legend.level(self.theme.warning, "ideal", dashed=True)

    def notes(self) -> list[str]:
        *narrower, widest = sorted({panel.grid.steps.width for panel in self.panels})
        widths = " or ".join([*(f"{each:,}" for each in narrower), counted(widest, "step")])
        notes = [f"A column is {widths}."]
        if (together := self.mixes[0].classes.width) > 1:
            notes.append(f"A row is {together:,} classes.")
        return [*notes, "The strips count the different classes in single batches."]

    def key_below(self, axes: Axes) -> None:
        if self.stacked:
            plots.key_below(
                axes, self.look, "Class", dict(zip(_names(self.mixes[0]), self._colours(), strict=False))
            )
        else:
            super().key_below(axes)

    def _colours(self) -> list[str]:
        return class_colours(len(self.mixes[0].names), self.theme)

    def _cells(self, axes: Axes, panel: Panel, named: bool) -> None:
        mix, steps, size = _mix(panel), panel.grid.steps, self.look.fonts.fine
        if self.stacked:
            plots.class_stack(axes, mix, steps, self._colours())
            return
        pixels = self.scale.paint(mix.enrichment, self.theme)
        plots.heatmap(axes, self.theme, pixels, mix.classes, steps, (0, mix.classes.stop), self.size)
        if mix.classes.stop * 1.4 * size > 72 * self.size[1]:
            whole_ticks(axes.yaxis, cells=True)
            return
        labels = [typeset.shorten(name, 8 * size, size) for name in _names(mix)]
        places = [index + 0.5 for index in range(len(labels))]
        axes.set_yticks(places, labels, family=typeset.families("".join(labels)), parse_math=False)

    def plot_strip(self, axes: Axes, panel: Panel) -> None:
        super().plot_strip(axes, panel)
        mix = _mix(panel)
        top = max(1, *(max(int(each.most.max(initial=0)), round(each.ideal + 0.49)) for each in self.mixes))
        plots.strip(axes, self.theme, panel.grid.steps, top, mix.mean, (mix.fewest, mix.most))
        axes.axhline(mix.ideal, color=self.theme.warning, lw=1, ls=DASHES, zorder=5)


VIEWS: dict[str, type[FootprintView | CumulativeView | ClassView]] = {
    "footprint": FootprintView,
    "cumulative": CumulativeView,
    "classes": ClassView,
}


def _mix(panel: Panel) -> ClassMix:
    assert panel.grid.classes is not None
    return panel.grid.classes


def _names(mix: ClassMix) -> tuple[str, ...]:
    return (*mix.names, "unknown")[: mix.classes.stop]
