"""Applies every rule to the evidence, and keeps one finding for each cause."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.rules.evidence import Stream
from pipeline_viz.rules.rule import Need, Rule, Verdict

Evidence = Mapping[str, Stream]


@dataclass(frozen=True, eq=False)
class Fault:
    rule: Rule
    stream: Stream  # of the run that showed it
    verdict: Verdict

    @property
    def identity(self) -> tuple[str, str]:
        return self.rule.name, self.stream.name

    @property
    def damage(self) -> float:
        return self.verdict.gauge.read(self.stream)

    def shows_in(self, evidence: Evidence) -> bool:
        return any(_apply(self.rule, [evidence[self.stream.name]]))


def find_faults(own: Evidence, further: Evidence) -> list[Fault]:
    """Every rule that is broken, in order of precedence. `further` has more epochs, or is empty."""
    faults = []
    for rule in RULES.values():
        for name in own:
            runs = [own[name], further[name]] if rule.looks_further and further else [own[name]]
            faults += list(_apply(rule, runs))[:1]
    return faults


def _apply(rule: Rule, runs: list[Stream]) -> Iterator[Fault]:
    for stream in runs:
        if (
            rule.covers(stream)
            and all(_has(need, stream) for need in rule.needs)
            and (found := rule.detect(stream))
        ):
            yield Fault(rule, stream, found)
            return


def one_for_each_cause(faults: list[Fault], ignored: Collection[str]) -> list[Fault]:
    """An ignored fault still explains the others that it causes."""
    causes: dict[object, Fault] = {}
    for index, fault in enumerate(faults):
        if not any(_explains(earlier, fault) for earlier in faults[:index]):
            key = fault.rule.name, fault.verdict.cause or fault.verdict.site or fault.stream.name
            causes[key] = max(causes.get(key, fault), fault, key=lambda each: each.damage)
    return [fault for fault in causes.values() if fault.rule.name not in ignored]


def _explains(earlier: Fault, later: Fault) -> bool:
    if later.rule.name not in (*earlier.rule.explains, *earlier.verdict.explains):
        return False
    # A split that leaks moves on both of its sides.
    return earlier.stream.name == later.stream.name or (
        earlier.rule.streams == "evaluation" and later.stream.trains
    )


def _has(need: Need, stream: Stream) -> bool:
    """A recipe knows its workers, batches and streams, even where there is only one; a log may not tell."""
    match need:
        case "labels":
            return stream.header.facts.labels is not None
        case _ if stream.has_ops:
            return True
        case "ops":
            return False
        case "the loop's steps":
            return stream.info.steps_per_epoch is not None
        case "size":
            return stream.header.size_is_known
        case "workers":
            return stream.header.workers > 1
        case "batches":
            return stream.info.batch_size > 1
        case "a second pass":
            return stream.passes > 1 or stream.epochs.count > 1
        case "an evaluation stream":
            return not stream.trains


def not_checked(own: Evidence) -> dict[str, str]:
    """The rules that no stream had the evidence for, with what was lacking."""
    lacking = {}
    for rule in RULES.values():
        gaps = [[need for need in rule.needs if not _has(need, stream)] for stream in own.values()]
        if all(gaps):
            fewest = min(gaps, key=len)
            lacking[rule.name] = "needs " + " and ".join(fewest)
    return lacking
