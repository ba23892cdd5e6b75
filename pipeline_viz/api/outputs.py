"""What the API returns. Each prints as the command does, and shows its picture in a notebook."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline_viz.findings import Finding, StreamSummary
from pipeline_viz.plan.graph import Plan
from pipeline_viz.render import records, terminal
from pipeline_viz.render.figures.draw import GRID_KINDS
from pipeline_viz.render.image import GIF, encode
from pipeline_viz.render.look import Look
from pipeline_viz.render.picture import Picture
from pipeline_viz.results import Evaluation, Sweep, SweepPoint
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.workflows import drawing
from pipeline_viz.workflows import figures as files
from pipeline_viz.workflows.made_from import (
    MadeFrom,
    drawn_otherwise,
    made_from_runs,
    made_from_sweep,
)
from pipeline_viz.workflows.subjects import Subject

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class _Pictured(ABC):
    _files: Sequence[Path] = ()
    _look: Look
    replaced: Sequence[Path] = ()
    """The files of the last `save` that had held the same figure, drawn with other options."""

    @property
    @abstractmethod
    def _pictures(self) -> Mapping[str, Picture]:
        """By kind, which ends a file's name."""

    @abstractmethod
    def _stem(self) -> Sequence[str]: ...

    @abstractmethod
    def _provenance(self) -> MadeFrom: ...

    @cached_property
    def _figures(self) -> dict[str, "Figure"]:
        return {kind: picture.figure() for kind, picture in self._pictures.items()}

    def save(
        self, out: str | os.PathLike[str] = "outputs", format: str = "png", name: str | None = None
    ) -> list[Path]:
        """Write the figures into a folder as ``png``, ``svg`` or ``pdf``, and return their paths.

        ``gif`` animates the buffer, and writes any other kind as ``png``. `name` begins the files' names.
        """
        pictures = self._pictures if format != GIF else self._with_animation()
        made_from, stem = self._provenance(), [name] if name else self._stem()
        paths = {
            kind: files.figure_path(
                Path(out),
                [*stem, kind] if kind else stem,
                "png" if format == GIF and not each.frames else format,
            )
            for kind, each in pictures.items()
        }
        self.replaced = [path for path in paths.values() if drawn_otherwise(path, made_from)]
        for kind, path in paths.items():
            if path.suffix == f".{GIF}":
                files.save_animation(pictures[kind], path, made_from)
            else:
                files.save_figure(self._figures[kind], path, made_from)
        self._files = list(paths.values())
        return list(self._files)

    def _with_animation(self) -> Mapping[str, Picture]:
        if not any(each.frames for each in self._pictures.values()):
            raise files.not_animated()
        return self._pictures

    def _plot(self, picture: Picture, ax: "Axes | Iterable[Axes]", panel: str | None) -> None:
        from matplotlib.axes import Axes
        from numpy import ravel

        given = [ax] if isinstance(ax, Axes) else list(ravel(list(ax)))
        names = list(picture.panels)
        if panel is not None and panel not in names:
            raise InputError(unknown("panel", panel, names))
        names = names[names.index(panel) if panel else 0 :]
        if not given or not all(isinstance(each, Axes) for each in given):
            raise InputError("ax must be matplotlib axes, or a list of them")
        if len(given) > len(names):
            raise InputError(f"there are {len(given)} axes for these panels: {', '.join(names)}")
        for name, axes in zip(names, given, strict=False):
            picture.panels[name](axes)

    def _repr_png_(self) -> bytes | None:
        return next((encode(figure, "png", {}) for figure in self._figures.values()), None)


class Result(_Pictured):
    """The metrics, findings and figures of one recipe."""

    def __init__(
        self, subject: Subject, evaluation: Evaluation, look: Look, kinds: Sequence[str] = ()
    ) -> None:
        self._subject, self._evaluation, self._look, self._kinds = subject, evaluation, look, kinds
        self.name: str = evaluation.name
        self.engine: str = evaluation.engine
        self.device: str = evaluation.device
        self.streams: Mapping[str, StreamSummary] = evaluation.streams
        self.findings: tuple[Finding, ...] = evaluation.findings
        self.not_checked: Mapping[str, str] = evaluation.not_checked
        self.notes: tuple[str, ...] = evaluation.notes

    @property
    def figures(self) -> dict[str, "Figure"]:
        """By kind: those asked for, or ``footprint``, ``cumulative`` and, with labels, ``classes``.

        None come from `check`.
        """
        return self._figures

    def plot(self, kind: str = "footprint", *, ax: "Axes | Iterable[Axes]", panel: str | None = None) -> None:
        """Draw a kind's first panel, or the one named, into your own axes; several axes get a panel each."""
        self._plot(self._picture(kind), ax, panel)

    def panels(self, kind: str = "footprint") -> list[str]:
        """The names that `plot` takes."""
        return list(self._picture(kind).panels)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return records.evaluation_record(self._evaluation, self._files)

    def __repr__(self) -> str:
        describe = terminal.summary if self._evaluation.grids else terminal.verdict
        return "\n".join(describe(self._evaluation))

    def _picture(self, kind: str) -> Picture:
        if kind not in drawing.KINDS:
            raise InputError(unknown("kind", kind, drawing.KINDS))
        if kind in GRID_KINDS and not self._evaluation.grids:
            raise InputError(f"check() keeps no {kind}; use run()")
        return drawing.run_picture(kind, self._evaluation, self._look)

    @cached_property
    def _pictures(self) -> Mapping[str, Picture]:
        if not self._evaluation.grids:
            return {}
        return drawing.run_pictures(self._subject, self._evaluation, self._kinds, self._look)

    def _with_animation(self) -> Mapping[str, Picture]:
        return super()._with_animation() if self._kinds else {"buffer": self._picture("buffer")}

    def _stem(self) -> Sequence[str]:
        return [self.name]

    def _provenance(self) -> MadeFrom:
        return made_from_runs([self._subject], [self._evaluation], self._look)


class Comparison(_Pictured):
    """Several recipes on shared scales."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        evaluations: Sequence[Evaluation],
        look: Look,
        kinds: Sequence[str] = (),
    ) -> None:
        self._subjects, self._evaluations, self._look, self._kinds = subjects, evaluations, look, kinds
        self.results = tuple(Result(*pair, look) for pair in zip(subjects, evaluations, strict=True))

    @property
    def figure(self) -> "Figure":
        """Of the first kind, if several were asked for."""
        return next(iter(self._figures.values()))

    def plot(self, kind: str = "footprint", *, ax: "Axes | Iterable[Axes]", panel: str | None = None) -> None:
        """As `Result.plot`, with a panel for each recipe."""
        if kind not in drawing.KINDS:
            raise InputError(unknown("kind", kind, drawing.KINDS))
        self._plot(drawing.comparison_picture(kind, self._evaluations, self._look), ax, panel)

    def to_dicts(self) -> list[dict[str, Any]]:
        """What ``--json`` prints, a record for each recipe."""
        return [records.evaluation_record(each, self._files) for each in self._evaluations]

    def __repr__(self) -> str:
        return "\n".join(terminal.comparison(self._evaluations))

    @cached_property
    def _pictures(self) -> Mapping[str, Picture]:
        return drawing.comparison_pictures(self._evaluations, self._kinds, self._look)

    def _stem(self) -> Sequence[str]:
        return ["compare", *(each.name for each in self.results)]

    def _provenance(self) -> MadeFrom:
        return made_from_runs(self._subjects, self._evaluations, self._look)


class SweepResult(_Pictured):
    """Metrics over the values of one argument."""

    def __init__(self, plan: Plan, sweep: Sweep, look: Look) -> None:
        self._plan, self._sweep, self._look = plan, sweep, look
        self.argument: str = sweep.argument
        self.points: tuple[SweepPoint, ...] = sweep.points
        self.smallest_clean: int | None = sweep.smallest_clean
        self.best_fit: Mapping[str, int] | None = sweep.best_fit

    @property
    def figure(self) -> "Figure":
        return self._figures[""]

    def plot(self, *, ax: "Axes | Iterable[Axes]", panel: str | None = None) -> None:
        """As `Result.plot`. A panel has the name of its metric, or is ``memory``."""
        self._plot(self._pictures[""], ax, panel)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return records.sweep_record(self._sweep, self._files)

    def __repr__(self) -> str:
        return "\n".join(terminal.sweep_summary(self._sweep))

    @cached_property
    def _pictures(self) -> Mapping[str, Picture]:
        return {"": drawing.sweep_picture(self._plan, self._sweep, self._look)}

    def _stem(self) -> Sequence[str]:
        return [self._sweep.name, "sweep", self.argument]

    def _provenance(self) -> MadeFrom:
        return made_from_sweep(self._plan, self._sweep, self._look)
