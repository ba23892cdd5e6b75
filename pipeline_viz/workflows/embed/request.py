"""What a marker asks for: figures, a table or a listing."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pipeline_viz.recipe.library import SUFFIXES
from pipeline_viz.render import terminal
from pipeline_viz.render.image import GIF
from pipeline_viz.render.picture import Picture
from pipeline_viz.results import Evaluation, Sweep
from pipeline_viz.support.errors import InputError
from pipeline_viz.workflows import drawing, figures
from pipeline_viz.workflows.embed.words import read_words
from pipeline_viz.workflows.evaluate import evaluate
from pipeline_viz.workflows.made_from import (
    MadeFrom,
    made_from_runs,
    made_from_sweep,
    read_made_from,
)
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.pictured import evaluate_to_draw, fixed_twin, with_fixed_twins
from pipeline_viz.workflows.prepare import prepare, with_distinct_names
from pipeline_viz.workflows.subjects import Subject
from pipeline_viz.workflows.sweep import sweep

TEXT_VERBS = ("findings", "recipe")
_NOT_IN_A_NAME = ("kind", "format", "engine", "out", "vary")


class MarkerRequest:
    """Paths are relative to `folder`, the document's. Bad words are refused here, before anything runs.

    A script is refused too: building a document must never run one.
    """

    def __init__(self, words: str, folder: Path) -> None:
        self._words = read_words(words)
        self.verb, keywords = self._words.verb, self._words.keywords()
        self._format = keywords.pop("format", "png")
        first_kind = "buffer" if self._format == GIF else "footprint"
        self._kinds = drawing.kinds_named(keywords.pop("kind", first_kind if self.verb == "figure" else None))
        self._out = folder / keywords.pop("out") if "out" in keywords else None
        self._fixed = keywords.pop("fixed", False)
        self._vary, self._values = keywords.pop("vary", "buffer_size"), keywords.pop("values", None)
        self._look = drawing.take_look(keywords)
        self._options = Options(**keywords, device="cpu")
        found = [prepare(each, self._options, _home(each, folder)) for each in self._words.references]
        self._named = with_distinct_names(found)
        figures.figure_path(folder, [], self._format)  # refuses an unknown format

    @property
    def inputs(self) -> list[Path]:
        """The user's own recipes and logs."""
        paths = [each.plan.recipe.origin.path if each.plan else Path(each.label) for each in self._named]
        return [path for path in paths if path]

    @property
    def reads_data(self) -> bool:
        return any(each.plan and each.plan.pipeline.source.data for each in self._named)

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        """By kind; none for a table or a listing."""
        if self.verb == "figure":
            pictures = drawing.run_pictures(self._subjects[0], self._evaluations[0], self._kinds, self._look)
        elif self.verb == "compare":
            pictures = drawing.comparison_pictures(self._evaluations, self._kinds, self._look)
        elif self.verb == "sweep":
            pictures = {
                "": drawing.sweep_picture(self._named[0].replayable("sweep"), self._sweep, self._look)
            }
        else:
            return {}
        if self._format == GIF and not any(each.frames for each in pictures.values()):
            raise figures.not_animated()
        return pictures

    def table(self) -> terminal.Table:
        return terminal.metrics_table(self._evaluations)

    def listing(self) -> tuple[str, str]:
        """Its language, and its text."""
        subject = self._subjects[0]
        if self.verb == "recipe":
            return "yaml", subject.replayable("a recipe marker").recipe.text.strip("\r\n")
        evaluation, label = evaluate(subject, self._options), self._words.references[0]
        # As the marker names it, wherever the command is typed.
        findings = tuple(replace(each, path=label) for each in evaluation.findings)
        return "text", "\n".join(terminal.verdict(replace(evaluation, label=label, findings=findings)))

    def path(self, default_folder: Path, kind: str | None = None) -> Path:
        """Named as the commands name it, with a suffix that tells apart markers with other options."""
        kind = next(iter(self.pictures)) if kind is None else kind
        names = [each.name for each in self._subjects]
        if self.verb == "sweep":
            names += ["sweep", self._sweep.argument]
        parts = [*(["compare"] if self.verb == "compare" else []), *names, *([kind] if kind else [])]
        parts += [self._suffix] if self._suffix else []
        still = self._format == GIF and not self.pictures[kind].frames
        return figures.figure_path(self._out or default_folder, parts, "png" if still else self._format)

    def staleness(self, path: Path) -> str | None:
        """Judged by what the file was made from, never by its pixels."""
        if not path.exists():
            return "is missing"
        try:
            fingerprint = read_made_from(path).fingerprint
        except InputError:
            return "does not say what it was made from"
        return None if fingerprint == self._provenance.fingerprint else "no longer matches its recipe"

    def is_first_releases(self, path: Path) -> bool:
        """Whether the first release drew this figure, and it still matches its recipe."""
        return not self.staleness(path) and read_made_from(path).options is None

    def draw(self, path: Path, kind: str) -> Path:
        if path.suffix == f".{GIF}":
            return figures.save_animation(self.pictures[kind], path, self._provenance)
        # Where a command may write the very same file, the marker writes the same bytes.
        compact = self._out is None or bool(self._suffix)
        return figures.save_figure(self.pictures[kind].figure(), path, self._provenance, compact)

    @cached_property
    def _suffix(self) -> str:
        options = sorted(item for item in self._words.flags.items() if item[0] not in _NOT_IN_A_NAME)
        paths = [each for each in self._words.references if "/" in each]
        return hashlib.sha256(repr((options, paths)).encode()).hexdigest()[:6] if options or paths else ""

    @cached_property
    def _subjects(self) -> list[Subject]:
        if not self._fixed:
            return self._named
        if self.verb in ("compare", "metrics"):
            return with_fixed_twins(self._named, self._options)
        return [fixed_twin(self._named[0], self._options)]

    @cached_property
    def _evaluations(self) -> list[Evaluation]:
        fixes = bool({"finding", drawing.ALL} & set(self._kinds))
        zoom = self._look.zoom
        return [
            evaluate_to_draw(each, self._options, zoom, quick=True, fixes=fixes) for each in self._subjects
        ]

    @cached_property
    def _sweep(self) -> Sweep:
        return sweep(self._named[0].replayable("sweep"), self._options, self._vary, self._values)

    @cached_property
    def _provenance(self) -> MadeFrom:
        if self.verb == "sweep":
            return made_from_sweep(self._named[0].replayable("sweep"), self._sweep, self._look)
        return made_from_runs(self._subjects, self._evaluations, self._look)


def _home(reference: str, folder: Path) -> Path:
    """A name is looked up in the nearest ``recipes/`` above the document, wherever the command is typed."""
    if not Path(reference).suffix and "/" not in reference:
        for level in range(len(folder.resolve().parents)):
            home = folder.joinpath(*[".."] * level)
            if any((home / "recipes" / f"{reference}{suffix}").is_file() for suffix in SUFFIXES):
                return home
    return folder
