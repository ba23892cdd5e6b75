"""What one evaluation produced: everything that the renderers may draw on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline_viz.findings import Finding, StreamSummary
from pipeline_viz.traces import Header

if TYPE_CHECKING:
    from pipeline_viz.analysis.grids.types import TrialGrids


@dataclass(frozen=True, eq=False)
class Evaluation:
    name: str
    label: str  # what findings are filed under: the path, or else the name
    description: str
    recipe_text: str | None  # with any overrides applied; None for a log or an iterable
    chains: Mapping[str, str]  # for each stream, all its ops: "shuffle(50) → batch(10)"; empty without ops
    loop: str  # workers and loop in a few words; may be empty
    engine: str
    device: str
    seed: int
    header: Header
    streams: Mapping[str, StreamSummary]
    findings: tuple[Finding, ...]  # worst first
    not_checked: Mapping[str, str]  # rule: the evidence that it lacked
    notes: tuple[str, ...]
    grids: tuple["TrialGrids", ...]  # for the first trials; empty unless figures were asked for


@dataclass(frozen=True)
class SweepPoint:
    value: int
    summary: StreamSummary  # of the swept stream
    rules: tuple[str, ...]  # the warnings and errors raised at this value
    memory: int | None = None  # bytes that the shuffle buffers hold, if the size of a sample is known


@dataclass(frozen=True)
class Sweep:
    """Metrics over the values of one argument."""

    name: str
    chain: str
    stream: str
    argument: str  # buffer_size, cycle_length, files or batch_size
    current: int  # the recipe's own value
    points: tuple[SweepPoint, ...]  # by rising value
    smallest_clean: int | None
    engine: str
    seed: int
    trials: int
    memory_limit: int | None = None
    best_fit: Mapping[str, int] | None = None  # the best arguments within `memory_limit`
    best_fit_rules: tuple[str, ...] = ()  # what those still raise
    notes: tuple[str, ...] = ()
