"""What a figure was made from, as its metadata records it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline_viz.plan.graph import Plan
from pipeline_viz.recipe.write import to_yaml
from pipeline_viz.render.image import read_metadata
from pipeline_viz.render.look import Look
from pipeline_viz.results import Evaluation, Sweep
from pipeline_viz.support.errors import InputError
from pipeline_viz.workflows.subjects import Subject

_METADATA_FORMAT = "1"


@dataclass(frozen=True)
class MadeFrom:
    """What an image carries in its metadata."""

    recipes: list[tuple[str, str | None]]  # name and text; recorded draws have no text
    seed: int
    engine: str
    fingerprint: str = ""
    options: str | None = None  # those that describe the figure; the first release did not record them

    def as_metadata(self) -> dict[str, str]:
        fields = {"recipes": json.dumps(self.recipes), "seed": str(self.seed), "engine": self.engine}
        made = {"fingerprint": self.fingerprint, "options": self.options or ""}
        return {"format": _METADATA_FORMAT, **fields, **made}


def made_from_runs(subjects: Sequence[Subject], evaluations: Sequence[Evaluation], look: Look) -> MadeFrom:
    """The fingerprint covers all that decides the picture: not comments, and not the engine."""
    digest = hashlib.sha256(_look_digest(look))
    for subject, evaluation in zip(subjects, evaluations, strict=True):
        facts, trials = evaluation.header.facts, evaluation.header.trials
        content = to_yaml(subject.plan.pipeline) if subject.plan else _checksum(Path(subject.label))
        digest.update(
            repr((evaluation.name, content, evaluation.seed, trials, facts.size, facts.class_names)).encode()
        )
        for array in (facts.labels, facts.file_starts, facts.groups):
            digest.update(b"" if array is None else array.tobytes())
    engines = ", ".join(dict.fromkeys(each.engine for each in evaluations))
    recipes = [(each.name, each.recipe_text) for each in evaluations]
    return MadeFrom(recipes, evaluations[0].seed, engines, digest.hexdigest()[:32], look.flags())


def made_from_sweep(plan: Plan, sweep: Sweep, look: Look) -> MadeFrom:
    shown = [(point.value, point.rules, point.memory) for point in sweep.points]
    content = (
        sweep.name,
        to_yaml(plan.pipeline),
        sweep.argument,
        sweep.seed,
        sweep.trials,
        sweep.memory_limit,
        shown,
    )
    digest = hashlib.sha256(_look_digest(look) + repr(content).encode())
    digest.update(b"" if plan.facts.labels is None else plan.facts.labels.tobytes())
    recipes: list[tuple[str, str | None]] = [(sweep.name, plan.recipe.text)]
    return MadeFrom(recipes, sweep.seed, sweep.engine, digest.hexdigest()[:32], look.flags())


def _look_digest(look: Look) -> bytes:
    """Options that the first release lacked count only when given, so that its figures stay current."""
    first = look.zoom.samples, look.zoom.steps, look.theme
    later = look.flags(without=("samples", "steps", "theme"))
    return (repr(first) + later).encode(errors="replace")


def _checksum(log: Path) -> str:
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_made_from(path: Path) -> MadeFrom:
    metadata = read_metadata(path)
    if metadata.get("format") != _METADATA_FORMAT:
        raise InputError("a newer pipeline-viz wrote this figure; upgrade to read it", path)
    try:
        recipes = [(name, text) for name, text in json.loads(metadata["recipes"])]
        seed, options = int(metadata["seed"]), metadata.get("options")
        return MadeFrom(recipes, seed, metadata["engine"], metadata["fingerprint"], options)
    except (KeyError, ValueError, TypeError):
        raise InputError("the figure's metadata is damaged", path) from None


def drawn_otherwise(path: Path, made_from: MadeFrom) -> bool:
    """Whether the file holds one of our figures that was drawn with other options."""
    try:
        return (read_made_from(path).options or "") != made_from.options
    except InputError:
        return False
