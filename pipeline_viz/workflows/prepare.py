"""From what a user names to something that can be run."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pipeline_viz.engines.simulation import Simulation
from pipeline_viz.plan.build import build_plan
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.source import source_facts
from pipeline_viz.recipe import library, overrides
from pipeline_viz.recipe.document import Recipe
from pipeline_viz.recipe.rewrite import set_values
from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.shuffled import stored_shuffled
from pipeline_viz.workflows.simulate import fastest_engine
from pipeline_viz.workflows.subjects import Subject

SCRIPT_SUFFIXES = (".py", ".ipynb")

Given = str | os.PathLike[str] | Recipe | Subject


def is_script(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in SCRIPT_SUFFIXES


def subjects_of(given: Given, options: Options) -> list[Subject]:
    """As `prepare`, but a script is run, and gives a subject for each model that it trains."""
    if isinstance(given, str | os.PathLike) and is_script(given):
        from pipeline_viz.workflows.scripts import watch_script

        if (options.size, options.batch_size, options.repeat) != (None, None, None):
            cause = "--size, --batch-size and --repeat change a recipe; a script's own arguments follow --"
            raise InputError(cause, given)
        return [_as_told(subject, options) for subject in watch_script(Path(given), options)]
    return [prepare(given, options)]


def prepare(given: Given, options: Options, folder: Path = Path()) -> Subject:
    """Everything that can be refused without running is refused here."""
    if isinstance(given, Subject):
        return _as_told(_with_options(given, options), options)
    if isinstance(given, Recipe):
        return Subject.of_plan(plan_of(overridden(given, options)))
    path = folder / given
    if is_script(path):
        raise InputError(
            "a script is run only where a command or a call names it; import it as a recipe", path
        )
    if not _is_log(path):
        return Subject.of_plan(plan_of(overridden(library.load(given, folder), options)))
    if options.repeat is not None:
        raise InputError("--repeat changes a recipe, and this is a log", path)
    from pipeline_viz.recorded.log.read import read_log

    draws = read_log(path, size=options.size, batch_size=options.batch_size)
    return _as_told(Subject(path.stem, str(path), recorded=draws), options)


def _as_told(subject: Subject, options: Options) -> Subject:
    return stored_shuffled(subject) if options.shuffled else subject


def _with_options(subject: Subject, options: Options) -> Subject:
    """A recording takes a size and a batch size as a log does."""
    if subject.recorded is None or (options.size, options.batch_size, options.repeat) == (None, None, None):
        return subject
    from pipeline_viz.recorded.store.trace import StoredTrace

    if options.repeat is not None or not isinstance(subject.recorded, StoredTrace):
        raise InputError("these draws were recorded, so an option cannot change them", subject.label)
    return replace(subject, recorded=subject.recorded.with_options(options.size, options.batch_size))


def _is_log(path: Path) -> bool:
    if path.suffix.lower() in ("", *library.SUFFIXES):  # spares a recipe the readers' imports
        return False
    from pipeline_viz.recorded.log.read import LOG_SUFFIXES

    return path.suffix.lower() in LOG_SUFFIXES


def with_distinct_names(subjects: Sequence[Subject]) -> list[Subject]:
    """Subjects of one name would overwrite each other's figures."""
    uses: Counter[str] = Counter()
    renamed: list[Subject] = []
    for subject in subjects:
        uses[subject.name] += 1
        count = uses[subject.name]
        renamed.append(subject if count == 1 else subject.named(f"{subject.name}-{count}"))
    return renamed


def overridden(recipe: Recipe, options: Options) -> Recipe:
    if options.size is not None:
        recipe = overrides.with_size(recipe, options.size)
    if options.batch_size is not None:
        recipe = overrides.with_batch_size(recipe, options.batch_size)
    if options.repeat is not None:
        recipe = overrides.with_repeat(recipe, options.repeat)
    if options.workers is not None:
        recipe = overrides.with_workers(recipe, options.workers)
    if options.shuffled:
        recipe = set_values(recipe, "source", {"shuffled": True})
    return recipe


def plan_of(recipe: Recipe) -> Plan:
    for name in recipe.pipeline.ignore:
        if name not in RULES:
            raise recipe.error("ignore: " + unknown("rule", name, RULES), ("ignore",))
    return build_plan(recipe, source_facts(recipe))


def python_script(recipe: Recipe) -> str:
    from pipeline_viz.render.code.script import to_python

    plan = plan_of(recipe)
    steps = Simulation(plan, fastest_engine(plan)).step_limits
    endless = {name: limit for name, limit in steps.items() if limit and not plan.step_limit(name)}
    return to_python(recipe, plan.facts, endless)
