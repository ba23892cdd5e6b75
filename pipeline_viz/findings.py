"""What a check reports: metrics, findings and their fixes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")


@dataclass(frozen=True)
class Metric:
    """A mean over passes and trials, beside what a fresh uniform shuffle on every pass would give."""

    value: float
    ideal: float
    low: float  # the lowest and highest of the trials
    high: float


@dataclass(frozen=True)
class StreamSummary:
    """`draws` (all workers) and `steps` (the busiest worker) are those of the first trial."""

    draws: int
    steps: int
    metrics: Mapping[str, Metric]


@dataclass(frozen=True)
class Fix:
    """An edit that was run and removed the finding."""

    summary: str
    recipe: str  # the whole corrected recipe, as YAML
    diff: str  # unified, against the recipe; for a live dataset, against its tf.data code
    measure: str  # what `before` and `after` count
    before: float
    after: float
    code: str | None = None  # for a live dataset, the corrected pipeline as tf.data code


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    stream: str
    line: int | None  # in the recipe; a log has none
    message: str
    fix: Fix | None = None
    no_fix: str | None = None  # why there is none

    def reaches(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)
