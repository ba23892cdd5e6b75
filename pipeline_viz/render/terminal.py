"""Results as plain text: summaries, findings and tables."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pipeline_viz.analysis.metrics import METRICS
from pipeline_viz.analysis.stats import Stat
from pipeline_viz.findings import SEVERITIES, Finding, StreamSummary
from pipeline_viz.model import Role
from pipeline_viz.render.phrases import byte_size
from pipeline_viz.results import Evaluation, Sweep
from pipeline_viz.support.text import counted, one_line
from pipeline_viz.traces import StreamInfo

Table = list[list[str]]  # the first row is the heading
_RECORDED = {
    "log": "read from a log",
    "iterable": "read from an iterable",
    "measured": "measured on the real data",
}
_SWEEP_HEADINGS = {
    Stat.ORDER_CORRELATION: "order",
    Stat.BATCH_SPREAD: "spread",
    Stat.NEIGHBOURS_TOGETHER: "neighbours",
    Stat.BATCH_MATES_REPEATED: "mates",
    Stat.EPOCH_CORRELATION: "epoch",
    Stat.LABEL_ENTROPY: "entropy",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3) + 0:.3f}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else number(value)


def aligned(table: Table, indent: str = "") -> list[str]:
    """The first column to the left, the others to the right."""
    rows = [[one_line(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        indent + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def markdown(table: Table) -> list[str]:
    rows = [[markdown_text(cell) for cell in row] for row in table]
    rows.insert(1, ["---", *["--:"] * (len(table[0]) - 1)])
    return ["| " + " | ".join(row) + " |" for row in rows]


def markdown_text(text: str) -> str:
    escaped = (
        one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("$", "&#36;")
    )
    return re.sub(r"[\\`*\[\]|~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", escaped)


def metrics_table(evaluations: Sequence[Evaluation], findings: bool = True) -> Table:
    """A column for each stream. The ideal is for training; evaluation may be in any order."""
    columns = [_Column(each, info) for each in evaluations for info in each.header.streams]
    names = [column.heading(alone=len(evaluations) == 1) for column in columns]
    table = [["", *names, "ideal"]]
    table.append(["draws", *(f"{each.summary.draws:,}" for each in columns), ""])
    table.append(["steps", *(f"{each.summary.steps:,}" for each in columns), ""])
    table += [_metric_row(name, columns) for name in _metric_names(each.summary for each in columns)]
    for rule in dict.fromkeys(rule for each in columns for rule in each.broken) if findings else ():
        table.append([rule, *(each.broken.get(rule, "") for each in columns), ""])
    return table


@dataclass(frozen=True)
class _Column:
    evaluation: Evaluation
    stream: StreamInfo

    @property
    def summary(self) -> StreamSummary:
        return self.evaluation.streams[self.stream.name]

    @property
    def broken(self) -> dict[str, str]:
        return {
            each.rule: each.severity for each in self.evaluation.findings if each.stream == self.stream.name
        }

    def heading(self, alone: bool) -> str:
        if alone:
            return self.stream.name
        several = len(self.evaluation.streams) > 1
        return f"{self.evaluation.name} {self.stream.name}" if several else self.evaluation.name

    def ideal(self, metric: str) -> str | None:
        matters = self.stream.role is Role.TRAINS or metric == Stat.COVERAGE
        return (
            number(self.summary.metrics[metric].ideal) if matters and metric in self.summary.metrics else None
        )


def _metric_row(name: str, columns: Sequence[_Column]) -> list[str]:
    ideals = [ideal for each in columns if (ideal := each.ideal(name))]
    values = [number(metric.value) if (metric := each.summary.metrics.get(name)) else "–" for each in columns]
    return [name, *values, (ideals[0] if len(set(ideals)) == 1 else " / ".join(ideals)) or "any"]


def _glossed(table: Table) -> list[str]:
    glosses = {stat.value: definition.gloss for stat, definition in METRICS.items()}
    lines = aligned(table, "  ")
    width = max(map(len, lines))
    return [
        f"{line:<{width}}  {glosses.get(row[0], '')}".rstrip() for line, row in zip(lines, table, strict=True)
    ]


def _metric_names(summaries: Iterable[StreamSummary]) -> list[str]:
    fullest_first = sorted(summaries, key=lambda each: -len(each.metrics))
    return list(dict.fromkeys(name for each in fullest_first for name in each.metrics))


def how_it_ran(evaluation: Evaluation) -> str:
    if evaluation.engine in _RECORDED:
        return _RECORDED[evaluation.engine]
    trials = counted(evaluation.header.trials, "trial")
    return f"{evaluation.engine} on {evaluation.device}, seed {evaluation.seed}, {trials}"


def summary(evaluation: Evaluation) -> list[str]:
    lines = [f"{evaluation.name}: {evaluation.description}".removesuffix(": ")]
    several = len(evaluation.chains) > 1
    lines += [f"  {name}: {chain}" if several else f"  {chain}" for name, chain in evaluation.chains.items()]
    size = counted(evaluation.header.facts.size, "sample")
    lines.append("  " + "; ".join(filter(None, (size, evaluation.loop, how_it_ran(evaluation)))))
    table = _glossed(metrics_table([evaluation], findings=False))
    return [*map(one_line, lines), "", *table, "", *verdict(evaluation)]


def comparison(evaluations: Sequence[Evaluation]) -> list[str]:
    lines = [*aligned(metrics_table(evaluations)), ""]
    ran: dict[str, list[str]] = {}
    for evaluation in evaluations:
        ran.setdefault(how_it_ran(evaluation), []).append(evaluation.name)
    lines += [f"{', '.join(names)}: {how}" if len(ran) > 1 else how for how, names in ran.items()]
    return [
        *map(one_line, lines + [f"{each.name}: note: {note}" for each in evaluations for note in each.notes])
    ]


def verdict(evaluation: Evaluation) -> list[str]:
    """The findings with their fixes, the notes, and a closing count."""
    found_all = evaluation.findings
    lines = [
        line for at, each in enumerate(found_all) for line in finding(each, evaluation.label, found_all[:at])
    ]
    lines += [f"{evaluation.label}: note: {note}" for note in evaluation.notes]
    counts = [
        (sum(each.severity == severity for each in evaluation.findings), severity) for severity in SEVERITIES
    ]
    found = ", ".join(counted(count, severity) for count, severity in reversed(counts) if count)
    if evaluation.undecided:
        found = f"{found or 'nothing found'}, {counted(len(evaluation.undecided), 'rule')} undecided"
    # One script may train several models.
    model = "" if evaluation.name in evaluation.label else f" {evaluation.name}:"
    lines.append(f"{evaluation.label}:{model} {found or 'no findings'} ({how_it_ran(evaluation)})")
    lacking: dict[str, list[str]] = {}
    for rule, need in evaluation.not_checked.items():
        lacking.setdefault(need, []).append(rule)
    lines += [f"  not checked ({need}): {', '.join(rules)}" for need, rules in lacking.items()]
    return [*map(one_line, lines)]


def place(found: Finding, label: str) -> str:
    cell = None if found.cell is None else f"cell {found.cell}"
    return ":".join(str(part) for part in (found.path or label, cell, found.line) if part)


def finding(found: Finding, label: str, earlier: Sequence[Finding] = ()) -> list[str]:
    also = f" Also breaks {', '.join(found.also)}." if found.also else ""
    lines = [f"{place(found, label)}: {found.rule} {found.message}{also} [{found.severity}]"]
    if fix := found.fix:
        effect = f"{fix.measure} {_amount(fix.before)} → {_amount(fix.after)}"
        if same := next((each for each in earlier if each.fix and each.fix.diff == fix.diff), None):
            lines.append(f"  fix: the same as for {same.rule}; {effect}")
        else:
            lines.append(f"  fix: {fix.summary}; {effect}")
            lines += [f"  cost: {fix.cost}"] if fix.cost else []
            lines += [f"    {line}" for line in changes(fix.diff)]
    elif found.no_fix:
        lines.append(f"  no fix: {found.no_fix}")
    return [*map(one_line, lines)]


def changes(diff: str) -> list[str]:
    """A diff without its heading, unless it is of several files."""
    lines = diff.splitlines()
    if sum(line.startswith("+++ ") for line in lines) > 1:
        return lines
    return list(itertools.dropwhile(lambda line: not line.startswith("@@"), lines))


def sweep_summary(sweep: Sweep) -> list[str]:
    names = _metric_names(point.summary for point in sweep.points)
    sized = sweep.points[0].memory is not None
    short = [_SWEEP_HEADINGS.get(Stat(name), name) for name in names]
    table = [[sweep.argument, *short, *(["memory"] if sized else []), "findings"]]
    for point in sweep.points:
        metrics = point.summary.metrics
        cells = [number(metrics[name].value) if name in metrics else "–" for name in names]
        label = f"{point.value:,} (now)" if point.value == sweep.current else f"{point.value:,}"
        table.append(
            [
                label,
                *cells,
                *([byte_size(point.memory or 0)] if sized else []),
                ", ".join(point.rules) or "none",
            ]
        )
    if sweep.argument != "batch_size":  # the ideals depend on it
        ideals = {name: each.ideal for point in sweep.points for name, each in point.summary.metrics.items()}
        table.append(["ideal", *(number(ideals[name]) for name in names), *([""] if sized else []), ""])
    how = f"  {sweep.engine}, seed {sweep.seed}, {counted(sweep.trials, 'trial')}"
    lines = [f"{sweep.name}: {sweep.chain}", how, "", *aligned(table, "  "), ""]
    if sweep.smallest_clean is None:
        lines.append(f"No {sweep.argument} that was tried is free of warnings; run check for the cause.")
    else:
        cost = next(point.memory for point in sweep.points if point.value == sweep.smallest_clean)
        memory = f", which holds {byte_size(cost)}" if cost else ""
        lines.append(f"The smallest {sweep.argument} with no warning is {sweep.smallest_clean:,}{memory}.")
    if sweep.best_fit and sweep.memory_limit:
        best = " and ".join(f"{name} {value:,}" for name, value in sweep.best_fit.items())
        outcome = (
            f"still raises {', '.join(sweep.best_fit_rules)}" if sweep.best_fit_rules else "raises no warning"
        )
        lines.append(f"Within {byte_size(sweep.memory_limit)}, the best is {best}, which {outcome}.")
    return [*map(one_line, lines + [f"note: {note}" for note in sweep.notes])]
