"""The command that checks recipes, logs and scripts."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline_viz.cli import output
from pipeline_viz.cli import parameters as p
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.text import one_line

if TYPE_CHECKING:
    from pipeline_viz.findings import Finding
    from pipeline_viz.results import Evaluation


@p.sharing(settings=p.run_options)
def check(
    recipes: Annotated[
        list[str], p.recipe_argument("RECIPE", "Names, paths, folders, logs of draws, or scripts.")
    ],
    fail_on: Annotated[
        p.Severity, typer.Option(case_sensitive=False, help="Exit with 1 from this severity up.")
    ] = p.Severity.warning,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail where an op kept a rule from being decided.")
    ] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Write the proved fixes into the recipe or script.")
    ] = False,
    github: Annotated[
        bool,
        typer.Option("--github/--no-github", envvar="GITHUB_ACTIONS", help="Also print GitHub annotations."),
    ] = False,
    *,
    settings: dict[str, Any],
    json: p.Json = False,
) -> None:
    """Name what is wrong with an order, and prove a fix.

    A script or notebook is run, without training its model; what follows -- goes to it.
    A guard keeps it from changing your files by accident. That is no sandbox: it cannot see
    what compiled code does, or other programs that the script starts before it trains.
    """
    from pipeline_viz.recipe.library import SUFFIXES
    from pipeline_viz.workflows.evaluate import evaluate
    from pipeline_viz.workflows.mend import mend
    from pipeline_viz.workflows.options import Options
    from pipeline_viz.workflows.prepare import subjects_of

    options = Options(**settings)
    if fix and (options.size, options.batch_size, options.repeat) != (None, None, None):
        raise InputError("--fix would write --size, --batch-size or --repeat into the recipe; edit it first")
    status = 0
    for reference in [each for argument in recipes for each in p.expanded(argument, SUFFIXES)]:
        try:
            noted: set[str] = set()  # a script's notes come with each of its models
            for subject in subjects_of(reference, options):
                evaluation, fixed = mend(subject, options) if fix else (evaluate(subject, options), None)
                notes = tuple(note for note in evaluation.notes if json or note not in noted)
                noted.update(notes)
                _show_check(replace(evaluation, notes=notes), fixed, json, github)
                failed = any(finding.reaches(fail_on.value) for finding in evaluation.findings)
                if failed or (strict and evaluation.undecided):
                    status = max(status, output.FOUND_SOMETHING)
        except InputError as error:  # the other recipes are still worth checking
            output.complain(error)
            status = output.BAD_INPUT
        gc.collect()  # the collector seldom runs by itself here, and a job leaves its arrays in cycles
        gc.freeze()
    raise typer.Exit(status)


def _show_check(evaluation: "Evaluation", fixed: "list[Finding] | None", json: bool, github: bool) -> None:
    from pipeline_viz.render import records, terminal

    if json:
        record = records.evaluation_record(evaluation, [Path(evaluation.label)] if fixed else [])
        if fixed is not None:
            record["fixed"] = [records.finding_record(each) for each in fixed]
        output.show_json([record])
        return
    if fixed:
        output.show(line for each in fixed for line in terminal.finding(each, evaluation.label))
        output.show([one_line(f"{evaluation.label}: fixed {', '.join(each.rule for each in fixed)}")])
    output.show([*terminal.verdict(evaluation), *(records.annotations(evaluation) if github else ())])
