"""The seven metrics, each beside its ideal."""

from collections.abc import Sequence

from pipeline_viz.analysis.measure import Measurement
from pipeline_viz.findings import Metric, StreamSummary
from pipeline_viz.traces import StreamInfo


def mean(trials: Sequence[Measurement], name: str) -> float | None:
    """Over passes and trials; None where it never applied."""
    count = sum(trial.means.counts[name] for trial in trials)
    return sum(trial.means.sums.get(name, 0) for trial in trials) / count if count else None


def summarise(info: StreamInfo, trials: Sequence[Measurement]) -> StreamSummary:
    sharing = [min(1, (info.batch_size - 1) / max(1, trial.population - 1)) for trial in trials]
    ideals = {
        "coverage": 1.0,
        "order_correlation": 0.0,
        "batch_spread": 1.0,
        "neighbours_together": sum(sharing) / len(trials),
        "batch_mates_repeated": sum(sharing) / len(trials),
        "epoch_correlation": 0.0,
        "label_entropy": mean(trials, "ideal_entropy"),
    }
    metrics = {}
    for name, ideal in ideals.items():
        if (value := mean(trials, name)) is not None and ideal is not None:
            each = [own for trial in trials if (own := mean([trial], name)) is not None]
            metrics[name] = Metric(float(value), float(ideal), float(min(each)), float(max(each)))
    return StreamSummary(trials[0].epochs.draws, trials[0].epochs.steps, metrics)
