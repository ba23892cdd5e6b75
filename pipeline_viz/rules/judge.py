"""Applies every rule to the evidence, and keeps one verdict for each cause."""

from dataclasses import dataclass

from pipeline_viz.findings import SEVERITIES
from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.rules.evidence import Evidence, Stream, Unknown
from pipeline_viz.rules.rule import Answer, Need, Rule, Verdict


@dataclass(frozen=True)
class Judgement:
    verdicts: list[Verdict]  # every rule that is broken, in order of precedence
    not_checked: dict[str, str]  # by rule: what stood in its way, or the evidence that it lacked
    undecided: tuple[str, ...]  # those of the first kind


def judge(own: Evidence, further: Evidence) -> Judgement:
    """`further` is the same job with more epochs, or is empty."""
    verdicts, not_checked, undecided = [], {}, []
    for rule in RULES.values():
        answers = [_answer(rule, stream, further.get(name)) for name, stream in own.items()]
        verdicts += [answer for answer in answers if isinstance(answer, Verdict)]
        if unknown := [answer for answer in answers if isinstance(answer, Unknown)]:
            not_checked[rule.name] = unknown[0].why
            undecided.append(rule.name)
        elif lacking := _lacking(rule, own):
            not_checked[rule.name] = "needs " + " and ".join(lacking)
    return Judgement(verdicts, not_checked, tuple(undecided))


def _answer(rule: Rule, own: Stream, further: Stream | None) -> Answer:
    answer = rule.answer(own)
    if isinstance(answer, Verdict) or further is None or not rule.looks_further:
        return answer
    return rule.answer(further) or answer


def _lacking(rule: Rule, own: Evidence) -> list[Need]:
    """What the best placed stream lacks. A stream in another role counts only where none has the rule's."""
    streams = [stream for stream in own.values() if rule.covers(stream)]
    streams = streams or [stream for stream in own.values() if not stream.has_ops and rule.applies(stream)]
    gaps = [[need for need in rule.needs if not need.is_met(stream)] for stream in streams]
    return min(gaps, key=len, default=[])


def one_for_each_cause(verdicts: list[Verdict]) -> list[Verdict]:
    causes: dict[object, Verdict] = {}
    for index, verdict in enumerate(verdicts):
        explained = any(_explains(earlier, verdict) for earlier in verdicts[:index])
        if not explained and not any(_yields(verdict, later) for later in verdicts[index + 1 :]):
            key = verdict.rule.name, verdict.cause
            causes[key] = max(causes.get(key, verdict), verdict, key=lambda each: (_rank(each), each.damage))
    return list(causes.values())


def _rank(verdict: Verdict) -> int:
    return SEVERITIES.index(verdict.severity)


def _explains(earlier: Verdict, later: Verdict) -> bool:
    hides_a_warning = earlier.severity == "note" and later.severity != "note"
    involved = later.stream.name in (earlier.stream.name, *earlier.witness.streams)
    return later.rule.name in earlier.explains and involved and not hides_a_warning


def _yields(verdict: Verdict, later: Verdict) -> bool:
    same_stream = later.stream.name == verdict.stream.name
    return later.rule.name in verdict.yields_to and same_stream and _rank(later) >= _rank(verdict)
