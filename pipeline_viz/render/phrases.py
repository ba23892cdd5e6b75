"""Numbers and facts in the words that figures, their alt text and the report share."""

from collections.abc import Iterable, Sequence, Set

from pipeline_viz import model as m
from pipeline_viz.analysis.grids.types import Sharing, StreamGrid
from pipeline_viz.analysis.grids.zoom import Zoom
from pipeline_viz.analysis.metrics import METRICS
from pipeline_viz.results import Evaluation, Sweep
from pipeline_viz.support.text import counted

HEADINGS = {
    "footprint": "Which samples each step drew",
    "cumulative": "How often each sample has been seen so far",
    "classes": "The classes in each batch",
    "finding": "The fault, beside its fix",
    "stages": "The data after each op",
    "buffer": "How the shuffle buffer picks",
}
_SUFFIXES = {10**9: "G", 10**6: "M", 10**3: "k"}


def dotted(parts: Iterable[str]) -> str:
    """Those that are not empty, as in "val · worker 2"."""
    return " · ".join(filter(None, parts))


def short_numbers(values: Sequence[float]) -> list[str]:
    """Labels for one axis: 250k and 1.2M where that loses nothing, and otherwise every digit."""
    units = [next((unit for unit in _SUFFIXES if value >= unit), 1) for value in values]
    pairs = list(zip(values, units, strict=True))
    if max(values, default=0) >= 20_000 and all(value * 100 % unit == 0 for value, unit in pairs):
        return [f"{value / unit:g}{_SUFFIXES.get(unit, '')}" for value, unit in pairs]
    return [f"{int(value):,}" if value == int(value) else f"{value:g}" for value in values]


def byte_size(size: float) -> str:
    for unit, suffix in ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if size >= unit:
            return f"{size / unit:,.0f} {suffix}" if size >= 100 * unit else f"{size / unit:.3g} {suffix}"
    return f"{size:g} B"


def metric_name(key: str) -> str:
    return key.replace("_", " ")


def metric_gloss(key: str) -> str:
    return next(definition.gloss for stat, definition in METRICS.items() if stat == key)


def versus(evaluations: Sequence[Evaluation]) -> str:
    names = [each.name for each in evaluations]
    return " vs ".join(names) if len(names) <= 3 else counted(len(names), "recipe")


def cell_size(grid: StreamGrid) -> str:
    return f"{counted(grid.samples.width, 'sample')} × {counted(grid.steps.width, 'step')}"


def about_the_source(evaluation: Evaluation) -> list[str]:
    facts = evaluation.header.facts
    parts = [
        counted(facts.size, "sample"),
        counted(len(facts.class_names), "class") if facts.labels is not None else "",
        counted(facts.files, "file") if facts.files > 1 else "",
        evaluation.loop,
    ]
    return [part for part in parts if part]


def stream_facts(grid: StreamGrid) -> str:
    totals = grid.totals
    if not totals.draws:
        return "no draws"
    return f"{counted(totals.draws, 'draw')} in {counted(totals.steps, 'step')}"


def provenance(runs: Sequence[tuple[str, int]]) -> str:
    """Where pairs of an engine and a seed came from. Recorded draws owe nothing to a seed."""
    recorded = {
        "log": "draws from a log",
        "iterable": "draws from an iterable",
        "measured": "the script's real draws",
    }
    parts = [recorded.get(engine, f"{engine} engine, seed {seed}") for engine, seed in runs]
    return dotted(["pipeline-viz", *dict.fromkeys(parts)])


def caveats(evaluations: Sequence[Evaluation]) -> list[str]:
    """What a picture must say for itself, far from the terminal that printed the notes."""
    raced = [each.name for each in evaluations if each.raced]
    whose = f" of {', '.join(raced)}" if len(evaluations) > 1 else ""
    notes = [f"No seed pins the order{whose}: TensorFlow leaves it to a race."] if raced else []
    for each in evaluations:
        whose = f" of {each.name}" if len(evaluations) > 1 else ""
        if each.header.incomplete:
            notes.append(f"The draws{whose} stop early: {each.header.incomplete.rstrip('.')}.")
        ops = each.run.plan.pipeline.all_ops() if each.run.plan and each.engine != "measured" else ()
        if unknown := list(dict.fromkeys(op.what for op in ops if isinstance(op, m.Opaque))):
            notes.append(f"Not modelled, and drawn as doing nothing: {listed(unknown)}.")
    return notes


def why_trials_agree(evaluation: Evaluation) -> str:
    """The end of a sentence; empty where the ops do not tell."""
    if evaluation.run.plan is None:
        return ""
    pipeline = evaluation.run.plan.pipeline
    random = [
        op
        for op in pipeline.all_ops()
        if isinstance(op, m.Shuffle | m.Mix) or (isinstance(op, m.ListFiles) and op.shuffle)
    ]
    if not random:
        return ", since no op is random"
    seeded = pipeline.global_seed is not None or all(op.seed is not None for op in random)
    return ", since seeds pin the order" if seeded else ""


def no_findings(evaluation: Evaluation) -> str:
    if evaluation.undecided:
        return f"No findings, but {listed(evaluation.undecided)} could not be checked."
    return "No findings among the rules that could be checked." if evaluation.not_checked else "No findings."


def window_words(grid: StreamGrid, zoom: Zoom, size: int | None) -> str:
    """What a zoom left in view; empty if that is everything. Give `size` if samples are an axis."""
    samples, steps, parts = grid.samples, grid.steps, []
    if size is not None and samples.stop - samples.start < size:
        parts.append(f"samples {samples.start:,} to {samples.stop - 1:,}")
    if (zoom.steps or zoom.passes) and len(steps) and (steps.start or steps.stop < grid.totals.steps):
        words = f"steps {steps.start:,} to {steps.stop - 1:,}"
        if zoom.passes and not zoom.steps:
            first, last = zoom.passes[0], min(zoom.passes[1], grid.totals.passes) - 1
            words += f" (pass {first:,})" if first == last else f" (passes {first:,} to {last:,})"
        parts.append(words)
    return " and ".join(parts)


def sharing_words(sharing: Sharing) -> str:
    """Such as "workers 0 and 3 share 20–29"."""
    who = f"workers {sharing.workers[0]} and {sharing.workers[1]}"
    runs = [f"{start:,}–{stop - 1:,}" if stop - start > 1 else f"{start:,}" for start, stop in sharing.runs]
    if sum(stop - start for start, stop in sharing.runs) == sharing.count:
        return f"{who} share {listed(runs)}"
    return f"{who} share {counted(sharing.count, 'sample')} within {runs[0]}"


def sample_facts(evaluation: Evaluation, grid: StreamGrid, shown: Set[int | None]) -> list[str]:
    """The bars beside the panels of the workers that are `shown`, in sentences."""
    facts = []
    if unreached := grid.totals.unreached:
        facts.append(f"Out of reach: {unreached:,} of {counted(evaluation.header.facts.size, 'sample')}.")
    if grid.sharing:
        words = sharing_words(max(grid.sharing, key=lambda each: len(shown & set(each.workers))))
        facts.append(
            f"{words.capitalize()}{' (one of several such pairs)' if len(grid.sharing) > 1 else ''}."
        )
    return facts


def sweep_plots(sweep: Sweep) -> list[str]:
    metrics = dict.fromkeys(name for point in sweep.points for name in point.summary.metrics)
    return [*metrics, *(["memory"] if any(point.memory for point in sweep.points) else [])]


def sweep_verdict(sweep: Sweep) -> list[str]:
    memory = {point.value: f" ({byte_size(point.memory)})" for point in sweep.points if point.memory}
    if (clean := sweep.smallest_clean) is None:
        sentences = [f"Every {sweep.argument} that was tried raises a warning."]
    else:
        sentences = [f"The smallest {sweep.argument} with no warning is {clean:,}{memory.get(clean, '')}."]
    sentences.append(f"The recipe has {sweep.current:,}{memory.get(sweep.current, '')}.")
    if sweep.memory_limit is not None and sweep.best_fit:
        best = ", ".join(f"{name} {value:,}" for name, value in sweep.best_fit.items())
        left = f", which still raises {', '.join(sweep.best_fit_rules)}" if sweep.best_fit_rules else ""
        sentences.append(f"The best within {byte_size(sweep.memory_limit)}: {best}{left}.")
    return sentences


def listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
