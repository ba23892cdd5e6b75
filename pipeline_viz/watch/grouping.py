"""Sorts the uses of data by the model that they serve."""

from collections.abc import Iterable

from pipeline_viz.model.loop import Role
from pipeline_viz.watch.phases import share_a_loop
from pipeline_viz.watch.uses import Trainee, Use


def uses_by_model(uses: Iterable[Use]) -> list[list[Use]]:
    """Models that train on the same batches, as a GAN's do, count as one."""
    in_order = sorted(uses, key=lambda use: use.moment)
    groups: list[set[Trainee]] = []
    for use in in_order:
        if use.role is Role.TRAINS:
            joined = [group for group in groups if group & use.models] or [set()]
            joined[0].update(use.models, *joined[1:])
            groups = [group for group in groups if all(group is not each for each in joined[1:])]
            groups += [] if joined[0] in groups else joined[:1]
    found: list[list[Use]] = [[] for _ in groups]
    latest = None
    for use in in_order:
        owners = [index for index, group in enumerate(groups) if group & use.models]
        latest = owners[0] if use.role is Role.TRAINS else latest
        if use.role is Role.GIVES_LABELS:  # they belong to whichever model predicts
            owners = [] if latest is None else list(range(len(groups)))
        elif (
            not use.models
            and latest is not None
            and (len(groups) == 1 or share_a_loop(use, found[latest][0]))
        ):
            owners = [latest]
        for index in owners:
            found[index].append(use)
    return found


def cut_supplier(job: list[Use], uses: list[Use]) -> Use | None:
    """A loop that was cut short while it gathered a model's outputs, which this job may then train on."""
    first = next(use for use in job if use.role is Role.TRAINS)
    earlier = [use for use in uses if use.moment < first.moment]
    if any(use.span == first.span for use in earlier):  # another fold
        return None
    cut = (
        use for use in earlier if (loop := use.step_loop) and loop.site.collects and loop.cut_at is not None
    )
    return next((use for use in cut if use.role is not Role.TRAINS and not _in_epochs(use)), None)


def _in_epochs(use: Use) -> bool:
    return any(loop.repeats_a_model for loop, _ in use.position)
