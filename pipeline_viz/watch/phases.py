"""Sorts one model's uses of data into phases and streams, and leaves out those that tell nothing."""

import inspect
from collections import Counter
from dataclasses import dataclass, field

from pipeline_viz.model.loop import Role
from pipeline_viz.watch import origins
from pipeline_viz.watch.jobs import Arrays
from pipeline_viz.watch.likeness import alike
from pipeline_viz.watch.loops import RunningLoop
from pipeline_viz.watch.uses import Use

Series = list[Use]  # one stream: the same call or loop, epoch after epoch


@dataclass(eq=False)
class Phase:
    trains: list[Series] = field(default_factory=list)
    others: list[Series] = field(default_factory=list)

    @property
    def first(self) -> Use:
        return (self.trains or self.others)[0][0]

    def epoch_loops(self) -> set[RunningLoop]:
        """The loops in which the training comes round again."""
        rounds = Counter(
            loop for loop, _ in {at for series in self.trains for use in series for at in use.position}
        )
        return {loop for loop, count in rounds.items() if count > 1}


def phases_of(uses: list[Use]) -> list[Phase]:
    phases = _without_repeats(_phases(uses))
    _keep_what_matters(phases)
    return [each for each in phases if each.trains or each.others]


def _phases(uses: list[Use]) -> list[Phase]:
    phases: list[Phase] = []
    for use in (each for each in uses if each.role is Role.TRAINS):
        phase = next((each for each in phases if _takes_turns(use, each.first)), None)
        if phase is None:
            phases.append(phase := Phase())
        _add(phase.trains, use, same_data=False)
    training = list(phases)
    for use in (each for each in uses if each.role is not Role.TRAINS):
        around = {loop for loop, _ in use.position}
        for phase in training:
            if use.validates:
                if any(use.validates in series for series in phase.trains):
                    break
            elif around & (phase.epoch_loops() | _step_loops(phase)) and use.role is Role.EVALUATES:
                break
        else:
            phases.append(phase := Phase())
        _add(phase.others, use, same_data=True)
    return sorted(phases, key=lambda phase: phase.first.moment)


def _without_repeats(phases: list[Phase]) -> list[Phase]:
    """Where a loop makes one call of several epochs again and again, the first stands for all."""
    kept: list[Phase] = []
    for phase in phases:
        use = phase.first
        is_cut = any(loop.skipped != 0 for loop, _ in use.position)
        again = (each.first for each in kept if is_cut and each.trains and each.first.span == use.span)
        if not (
            phase.trains and any(share_a_loop(use, each) and alike(use.data, each.data) for each in again)
        ):
            kept.append(phase)
    return kept


def _step_loops(phase: Phase) -> set[RunningLoop]:
    return {use.step_loop for series in phase.trains for use in series if use.step_loop}


def _takes_turns(use: Use, first: Use) -> bool:
    """A call of several epochs is a phase of its own, even in a loop."""
    if use.step_loop and use.step_loop is first.step_loop:
        return True
    same_kind = use.call == first.call and use.epochs == first.epochs == 1
    return same_kind and share_a_loop(use, first)


def share_a_loop(one: Use, other: Use) -> bool:
    return bool(one.position and other.position) and one.position[0][0] is other.position[0][0]


def _add(all_series: list[Series], use: Use, same_data: bool) -> None:
    for series in all_series:
        last = series[-1]
        same_call = [each.span for each in use.places] == [each.span for each in last.places]
        if same_call and use.position != last.position and (not same_data or alike(use.data, last.data)):
            return series.append(use)
    return all_series.append([use])


def _keep_what_matters(phases: list[Phase]) -> None:
    """Leaves out the readings that say nothing of the model's worth, or say it again."""
    trained = [series[0].data for phase in phases for series in phase.trains]

    def is_trained_on(use: Use) -> bool:
        return any(alike(use.data, each) or _is_part_of(use.data, each) for each in trained)

    def is_scoring_training_data(use: Use, phase: Phase) -> bool:
        if use.validates or not is_trained_on(use):
            return False
        if use.call == "loop" or use.role is not Role.EVALUATES:  # it may be for any purpose
            return True
        return any(other.role is Role.EVALUATES and not is_trained_on(other) for other in scored)

    scored = [series[0] for phase in phases for series in phase.others]
    seen: list[Use] = []
    for phase in phases:
        seen = [] if phase.trains else seen
        kept = []
        for series in phase.others:
            use = series[0]
            again = any(
                (use.role, use.steps) == (each.role, each.steps) and alike(use.data, each.data)
                for each in seen
            )
            in_order = use.role is Role.PREDICTS and not _may_be_shuffled(use.data)
            if not (again or in_order or use.for_show or is_scoring_training_data(use, phase)):
                kept.append(series)
                seen.append(use)
        phase.others = kept
    predicted = [
        series[0].data for phase in phases for series in phase.others if series[0].role is Role.PREDICTS
    ]
    for phase in phases:
        phase.others = [
            series
            for series in phase.others
            if series[0].role is not Role.GIVES_LABELS
            or any(_gives_labels_for(series[0], each) for each in predicted)
        ]


def _is_part_of(data: object, whole: object) -> bool:
    return any(each is whole for each in origins.upstream(data))


def _may_be_shuffled(data: object) -> bool:
    """Arrays are predicted in order, and a generator cannot be read again."""
    return not (isinstance(data, Arrays) or inspect.isgenerator(data))


def _gives_labels_for(labels: Use, predicted: object) -> bool:
    return origins.without_repackaging(labels.labels_for or labels.data) is origins.without_repackaging(
        predicted
    )
