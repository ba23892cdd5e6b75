"""From what a user names to something that can be run."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline_viz.engines.replay.refusals import refusal
from pipeline_viz.engines.simulation import Engine, Simulation
from pipeline_viz.plan import limits
from pipeline_viz.plan.build import build_plan
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.source import source_facts
from pipeline_viz.recipe import library, overrides
from pipeline_viz.recipe.model import Recipe
from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.traces import Trace
from pipeline_viz.workflows.options import Options

SMALL_JOB_DRAWS = 200_000  # over all trials


@dataclass(frozen=True)
class Recording:
    """Draws that come with no recipe."""

    name: str
    label: str
    trace: Trace


Subject = Plan | Recording


def prepare(
    subject: str | os.PathLike[str] | Recipe | Recording, options: Options, folder: Path = Path()
) -> Subject:
    """Everything that can be refused without running is refused here."""
    if isinstance(subject, Recording):
        return subject
    if isinstance(subject, Recipe):
        return plan_of(overridden(subject, options))
    path = folder / subject
    if not _is_log(path):
        return plan_of(overridden(library.load(subject, folder), options))
    if options.repeat is not None:
        raise InputError("--repeat changes a recipe, and this is a log", path)
    from pipeline_viz.capture.log.read import read_log

    return Recording(path.stem, str(path), read_log(path, size=options.size, batch_size=options.batch_size))


def _is_log(path: Path) -> bool:
    if path.suffix.lower() in ("", *library.SUFFIXES):  # spares a recipe the readers' imports
        return False
    from pipeline_viz.capture.log.read import LOG_SUFFIXES

    return path.suffix.lower() in LOG_SUFFIXES


def with_distinct_names(subjects: Sequence[Subject]) -> list[Subject]:
    """Subjects of one name would overwrite each other's figures."""
    uses: Counter[str] = Counter()
    renamed: list[Subject] = []
    for subject in subjects:
        name = subject.name if isinstance(subject, Recording) else subject.recipe.name
        uses[name] += 1
        name += f"-{uses[name]}" * (uses[name] > 1)
        if isinstance(subject, Recording):
            renamed.append(replace(subject, name=name))
        else:
            recipe = replace(subject.recipe, origin=replace(subject.recipe.origin, name=name))
            renamed.append(replace(subject, recipe=recipe))
    return renamed


def require_plan(subject: Subject, command: str) -> Plan:
    if isinstance(subject, Recording):
        raise InputError(f"{command} needs a recipe, and these are recorded draws", subject.label)
    return subject


def overridden(recipe: Recipe, options: Options) -> Recipe:
    if options.size is not None:
        recipe = overrides.with_size(recipe, options.size)
    if options.batch_size is not None:
        recipe = overrides.with_batch_size(recipe, options.batch_size)
    if options.repeat is not None:
        recipe = overrides.with_repeat(recipe, options.repeat)
    return recipe


def plan_of(recipe: Recipe) -> Plan:
    for name in recipe.spec.ignore:
        if name not in RULES:
            raise recipe.error("ignore: " + unknown("rule", name, RULES), recipe.site("ignore"))
    return build_plan(recipe, source_facts(recipe))


def fastest_engine(plan: Plan) -> Engine:
    return "tensorflow" if refusal(plan) else "replay"


def simulate(plan: Plan, options: Options, trials: int, *, prefer_tensorflow: bool) -> Simulation:
    """With `prefer_tensorflow`, ``auto`` means TensorFlow itself as long as the job is small."""
    small = (
        plan.likely_draws * trials <= SMALL_JOB_DRAWS and limits.work(plan) * trials <= 10 * SMALL_JOB_DRAWS
    )
    wanted = options.device not in ("auto", "cpu") or (prefer_tensorflow and small)
    engine: Engine = "replay"
    if options.engine == "tensorflow" or (options.engine == "auto" and (wanted or refusal(plan))):
        engine = "tensorflow"
    return Simulation(plan, engine, options.device, options.seed, trials)


def trace_of(subject: Subject, options: Options) -> Trace:
    if isinstance(subject, Recording):
        return subject.trace
    return simulate(subject, options, options.trials or 1, prefer_tensorflow=True)


def python_script(recipe: Recipe) -> str:
    from pipeline_viz.render.code.script import to_python

    plan = plan_of(recipe)
    steps = Simulation(plan, fastest_engine(plan)).step_limits
    endless = {name: limit for name, limit in steps.items() if limit and not plan.step_limit(name)}
    return to_python(recipe, plan.facts, endless)
