"""The commands, as functions.

A *recipe* is a name, a path, a `Recipe`, the path of a log or a script, the result of `from_iterable`, or a
live ``tf.data.Dataset``; several datasets go by keyword, as in ``train=…, val=…``.
The *options* are the command line's, such as ``size``, ``seed`` and ``memory``; a script's own are
``arguments``. A live dataset also takes those of `from_dataset`.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline_viz.api.inputs import all_subjects, one_subject
from pipeline_viz.api.outputs import Result
from pipeline_viz.findings import SEVERITIES, Severity
from pipeline_viz.render.look import Look
from pipeline_viz.results import Evaluation
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.workflows import draws
from pipeline_viz.workflows.evaluate import evaluate
from pipeline_viz.workflows.simulate import trace_of
from pipeline_viz.workflows.subjects import Subject


def check(recipe: Any = None, /, *, strict: bool = False, **options: Any) -> Result:
    """Find what is wrong with an order, and a proved fix for it.

    With `strict`, it is an `InputError` if an op that is not understood keeps a rule from being decided.
    Of a script that trains several models, the result is for the one with the worst finding.
    """
    checked = _checked(recipe, options)
    for _, evaluation in checked:
        if strict and evaluation.undecided:
            raise InputError(_not_decided(evaluation), evaluation.label)
    subject, worst = max(checked, key=lambda each: _worst_severity(each[1]))
    if len(checked) > 1:
        note = f"The script trains {len(checked)} models; this is the one with the worst finding."
        worst = replace(worst, notes=(*worst.notes, note))
    return Result(subject, worst, Look())


def assert_sound(
    recipe: Any = None,
    /,
    *,
    fail_on: Severity = "warning",
    ignore: Sequence[str] = (),
    strict: bool = False,
    **options: Any,
) -> None:
    """Fail a test, printing the findings, if any that is not in `ignore` is as bad as `fail_on`.

    A rule that could not be decided gives a warning or, with `strict`, fails the test too.
    """
    __tracebackhide__ = True
    if fail_on not in SEVERITIES:
        raise InputError(unknown("severity", fail_on, SEVERITIES))
    for subject, evaluation in _checked(recipe, options | {"ignore": ignore}):
        if any(finding.reaches(fail_on) for finding in evaluation.findings):
            result = Result(subject, evaluation, Look())
            raise AssertionError(f"the order of {evaluation.name} is not sound:\n{result!r}")
        if evaluation.undecided and strict:
            raise AssertionError(f"{evaluation.name}: {_not_decided(evaluation)}")
        if evaluation.undecided:
            warnings.warn(f"{evaluation.name}: {_not_decided(evaluation)}", stacklevel=2)


def _checked(recipe: Any, keywords: dict[str, Any]) -> list[tuple[Subject, Evaluation]]:
    subjects, options = all_subjects(recipe, keywords, default=None)
    return [(subject, evaluate(subject, options)) for subject in subjects]


def _worst_severity(evaluation: Evaluation) -> int:
    return max((SEVERITIES.index(finding.severity) for finding in evaluation.findings), default=-1)


def _not_decided(evaluation: Evaluation) -> str:
    reasons = dict.fromkeys(evaluation.not_checked[rule] for rule in evaluation.undecided)
    return f"could not decide {', '.join(evaluation.undecided)}: {'; '.join(reasons)}"


def trace(recipe: Any = None, /, **options: Any) -> draws.Draws:
    """Every draw, as numpy columns."""
    return draws.collect(trace_of(*one_subject(recipe, options)))
