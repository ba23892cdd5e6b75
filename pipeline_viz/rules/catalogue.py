"""Every rule, in order of precedence: where one cause breaks several, the first is reported."""

from pipeline_viz.rules import (
    blurred_epochs,
    frozen_augmentation,
    frozen_batches,
    frozen_order,
    misaligned_zip,
    miscounted_eval,
    missing_class,
    moving_subset,
    never_seen,
    runs_dry,
    shuffled_eval,
    train_eval_leak,
    uneven_steps,
    weak_shuffle,
    worker_overlap,
)
from pipeline_viz.rules.rule import Rule

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in (
        train_eval_leak.RULE,
        misaligned_zip.RULE,
        uneven_steps.RULE,
        worker_overlap.RULE,
        moving_subset.RULE,
        missing_class.RULE,
        runs_dry.RULE,
        never_seen.RULE,
        frozen_order.RULE,
        frozen_batches.RULE,
        frozen_augmentation.RULE,
        weak_shuffle.RULE,
        miscounted_eval.RULE,
        shuffled_eval.RULE,
        blurred_epochs.RULE,
    )
}
