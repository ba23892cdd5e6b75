"""What a rule is, and what it answers: a `Verdict` (found), None (clean) or `Unknown`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import StrEnum

from pipeline_viz.findings import Severity, Witness
from pipeline_viz.model import Provenance, Role
from pipeline_viz.rules.evidence import ANY_DRAWS, Evidence, Stream, Unknown, mention

TRAINING = (Role.TRAINS,)
EVALUATION = (Role.EVALUATES,)
EVERY_ROLE = tuple(Role)


class Need(StrEnum):
    """Evidence that a subject may lack."""

    OPS = "ops"
    STEPS = "the loop's steps"
    LABELS = "labels"
    GROUPS = "groups"
    SIZE = "size"
    WORKERS = "workers"
    EVALUATION = "an evaluation stream"
    SECOND_PASS = "a second pass"
    BATCHES = "batches"

    def is_met(self, stream: Stream) -> bool:
        """A pipeline knows its workers, batches and streams, even where there is only one; a log may not."""
        facts = stream.header.facts
        met = {
            Need.OPS: stream.has_ops,
            Need.STEPS: stream.has_ops or stream.info.steps_per_epoch is not None,
            Need.LABELS: facts.labels is not None,
            Need.GROUPS: facts.groups is not None or facts.window is not None,
            Need.SIZE: stream.header.size_is_known,
            Need.WORKERS: stream.has_ops or stream.header.workers > 1,
            Need.EVALUATION: stream.has_ops or not stream.trains,
            Need.SECOND_PASS: stream.modelled or stream.passes > 1 or stream.epochs.count > 1,
            Need.BATCHES: stream.has_ops or stream.info.batch_size > 1,
        }
        return met[self]


@dataclass(frozen=True)
class Gauge:
    """The size of the damage, which a fix is measured by."""

    name: str
    read: Callable[[Stream], float]


@dataclass(frozen=True, eq=False)
class Verdict:
    """A rule is broken."""

    rule: "Rule"
    stream: Stream  # that was judged
    witnessed_in: Stream  # the same stream, in the run that the witness speaks of
    severity: Severity
    message: str
    site: Provenance | None  # the op or the key to blame
    gauge: Gauge
    witness: Witness
    cause: Hashable  # one rule's verdicts on several streams make one finding if they share it
    explains: tuple[str, ...]  # later rules that the same cause breaks, here and in the witness's streams
    yields_to: tuple[str, ...]  # later rules that, if they are broken here, name the cause better

    @property
    def identity(self) -> tuple[str, str]:
        return self.rule.name, self.stream.name

    @property
    def damage(self) -> float:
        return self.gauge.read(self.stream)

    def shows_in(self, evidence: Evidence) -> bool:
        """Whether the same rule is broken by the same stream of another run."""
        stream = evidence.get(self.stream.name)
        return stream is not None and isinstance(self.rule.answer(stream), Verdict)


Answer = Verdict | Unknown | None


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    severity: Severity  # at its worst
    summary: str
    why: str
    fixed: str  # the bundled recipe of the rule's name, mended
    detect: Callable[[Stream], Answer]
    roles: tuple[Role, ...] = (*TRAINING, *EVALUATION)
    applies: Callable[[Stream], bool] = lambda _: True  # otherwise there is nothing to get wrong
    needs: tuple[Need, ...] = ()
    needs_ids: bool = True  # samples must be told apart
    counts_steps: bool = False  # it cannot be decided where the loop's length is a guess
    counts_the_undrawn: bool = False  # nor where the reading stopped early
    looks_further: bool = False  # also judged on more epochs than the recipe's loop has
    explains: tuple[str, ...] = ()  # as `Verdict.explains`, for every verdict
    mended: Callable[[Stream], bool] | None = None  # what a fix must reach, where silence is not enough

    def covers(self, stream: Stream) -> bool:
        has_role = stream.info.role in self.roles or (Role.EVALUATES in self.roles and stream.evaluates)
        return has_role and self.applies(stream)

    def answer(self, stream: Stream) -> Answer:
        """As `detect`, but allowing for what is not known of the run as a whole."""
        if not self.covers(stream) or not all(need.is_met(stream) for need in self.needs):
            return None
        if self.needs_ids and stream.info.anonymous:
            return Unknown(stream.info.anonymous)
        if self.counts_steps and (unknown := stream.unknown_steps):
            return unknown
        if incomplete := stream.header.incomplete:
            too_little = self.counts_the_undrawn or not stream.epochs.count
            return (None if too_little else self.detect(stream)) or Unknown(incomplete)
        return self.detect(stream)

    def found(
        self,
        stream: Stream,
        message: str,
        site: Provenance | None,
        gauge: Gauge,
        witness: Witness,
        *,
        severity: Severity | None = None,
        cause: Hashable = None,
        explains: tuple[str, ...] = (),
        yields_to: tuple[str, ...] = (),
        witnessed_in: Stream | None = None,
    ) -> Verdict:
        involved = [stream, *(stream.siblings[name] for name in witness.streams)]
        passed_over = [node for each in involved if each.modelled for node in each.opaque(ANY_DRAWS)]
        if passed_over and witness.numbers:
            message += f" (Counted as if {mention(passed_over[0])} changed nothing.)"
        return Verdict(
            self,
            stream,
            witnessed_in or stream,
            severity or self.severity,
            message,
            site,
            gauge,
            witness,
            cause or site or stream.name,
            (*self.explains, *explains),
            yields_to,
        )
