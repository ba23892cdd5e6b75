"""Decides whether a job's graph suffices, and has the real data read where it does not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from pipeline_viz import model as m
from pipeline_viz.recipe.document import Recipe
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints
from pipeline_viz.traces import Trace
from pipeline_viz.watch.jobs import Arrays, Job, Read
from pipeline_viz.watch.measuring import graphs, values
from pipeline_viz.watch.measuring.arrays import recipe_of_arrays
from pipeline_viz.watch.measuring.assembly import assemble
from pipeline_viz.watch.measuring.budget import Deadline
from pipeline_viz.watch.measuring.feeds import undistributed
from pipeline_viz.watch.measuring.python_maps import cached_random_maps, with_random_maps
from pipeline_viz.watch.measuring.recording import Recording
from pipeline_viz.watch.origins import is_dataset

_LEAST_FOR_ARRAYS = 20  # seconds; they are modelled whatever the budget, unless they lie on a slow disk


class DatasetGraph(Protocol):
    """What was read off tf.data datasets."""

    @property
    def recipe(self) -> Recipe: ...

    @property
    def sources(self) -> Sequence[tuple[Any, Ints]]:
        """Datasets, and the sample that each of their elements is."""


ReadGraph = Callable[[Mapping[str, Read]], DatasetGraph | None]


class RecipeAndDraws(NamedTuple):
    recipe: Recipe
    trace: Trace | None  # None where the recipe is to be replayed


def read_job(job: Job, model: ReadGraph, budget: float) -> RecipeAndDraws:
    """Never raises for bad data, and never waits for it much longer than `budget` seconds."""
    reads = job.reads.values()
    only_arrays = all(isinstance(read.data, Arrays) and not read.each_epoch for read in reads)
    patience = Deadline(max(budget, _LEAST_FOR_ARRAYS))
    if only_arrays and (recipe := patience.result(lambda: recipe_of_arrays(job))):
        return RecipeAndDraws(recipe, None)
    datasets = _as_datasets(job)
    graph = model(datasets) if datasets else None
    recipe = _completed(job, graph, datasets)
    is_whole = graph is not None and len(datasets) == len(job.reads)
    notes: list[str] = []
    if graph and is_whole:
        if not _has_unknowns(recipe, job):
            from pipeline_viz.watch.measuring.spot_check import disagreement

            stream = disagreement(recipe, graph.sources, datasets, Deadline(budget))
            if stream is None:
                return RecipeAndDraws(recipe, None)
            notes.append(
                f"The first real draws of {stream} differ from the model's, so the real ones are used."
            )
        if job.workers > 1:
            return RecipeAndDraws(
                _noting(recipe, "Real data is read for one worker only, so none was read."), None
            )
    return _measured(job, recipe, graph, is_whole, Deadline(budget), notes)


def _measured(
    job: Job, recipe: Recipe, graph: DatasetGraph | None, is_whole: bool, budget: Deadline, notes: list[str]
) -> RecipeAndDraws:
    recording = Recording(job, budget, [name for name in job.reads if _is_rebuilt_alike(recipe, name)])
    budget.result(recording.record)
    for stream in recording.streams.values():
        stream.stopped = stream.stopped or budget.reason  # in case the reading hangs
    random_maps = None
    if graph and budget.left > 0 and any(op.traits == m.Trait.RANDOMISES for op in recipe.pipeline.all_ops()):
        random_maps = budget.result(lambda: list(cached_random_maps(job)))
    facts = recipe.origin.facts if graph else None
    doubts = [f"the draws are those of one worker of {job.workers}"] if job.workers > 1 else []
    trace = assemble(recording, facts, graph.sources if graph else (), doubts)
    measured = trace.header.facts
    if facts and is_whole and not notes:
        # The graph may still show a fault, and says by its opaque ops what is left unknown.
        if not all(stream.epochs for stream in recording.streams.values()):
            return RecipeAndDraws(_noting(_doubting(recipe, trace.header.incomplete), *trace.notes), None)
        if _groups_samples(facts) and not _groups_samples(measured):
            return RecipeAndDraws(recipe, None)
    recipe = with_random_maps(recipe, random_maps or ())
    if not facts or not (facts.files or any(isinstance(op, m.Filter) for op in recipe.pipeline.all_ops())):
        recipe = graphs.with_facts(recipe, measured)
    return RecipeAndDraws(recipe, replace(trace, notes=tuple(dict.fromkeys((*notes, *trace.notes)))))


def _as_datasets(job: Job) -> dict[str, Read]:
    """The streams that can be modelled. Arrays beside a dataset become one, so that nothing is decoded."""
    datasets = {name: read for name, read in job.reads.items() if _is_dataset(read.data)}
    if not datasets or not all(
        name in datasets or isinstance(read.data, Arrays) for name, read in job.reads.items()
    ):
        return datasets
    import tensorflow as tf

    converted = {}
    for name, read in job.reads.items():
        if name not in datasets:
            columns = (*values.columns_of(read.data.x), *values.columns_of(read.data.y))
            if any(
                column.dtype == object and not isinstance(column.flat[0], str | bytes) for column in columns
            ):
                return datasets
            read = replace(
                read, data=tf.data.Dataset.from_tensor_slices(columns if columns[1:] else columns[0])
            )
        converted[name] = read
    return converted


def _is_dataset(data: Any) -> bool:
    return is_dataset(undistributed(data))


def _completed(job: Job, graph: DatasetGraph | None, datasets: Mapping[str, Read]) -> Recipe:
    """The graph, with ops for the streams that it lacks."""
    recipe = graph.recipe if graph else None
    if recipe and all(_is_dataset(read.data) for read in job.reads.values()):
        return recipe
    ids = graphs.unused_ids(recipe)
    streams = {}
    stand_ins: dict[int, tuple[m.Op, ...]] = {}  # streams that read one object share its ops
    for name, read in job.reads.items():
        if recipe is None or name not in datasets:
            key = id(read.data if read.built else read)
            streams[name] = stand_ins[key] = stand_ins.get(key) or graphs.stand_in(read, ids)
        elif isinstance(read.data, Arrays):
            selection = [
                op if op.provenance.span else op.noting(span=read.reader.span)
                for op in recipe.pipeline.line(name)
            ]
            streams[name] = (*selection, *graphs.ops_of_keras(read.data, read, ids))
        else:
            streams[name] = recipe.pipeline.line(name)
    return graphs.recipe_of(job, streams, (recipe and recipe.origin.facts) or Facts(1), recipe)


def _has_unknowns(recipe: Recipe, job: Job) -> bool:
    is_opaque = any(isinstance(op, m.Opaque) and op.traits for op in recipe.pipeline.all_ops())
    return is_opaque or any(read.each_epoch for read in job.reads.values())


def _is_rebuilt_alike(recipe: Recipe, stream: str) -> bool:
    stateful = [op for op in m.walk(recipe.pipeline.line(stream)) if m.Trait.KEEPS_STATE in op.traits]
    seeds = [op.seed for op in stateful if isinstance(op, m.Shuffle)]
    is_rebuilt = not any(op.provenance.built_once for op in stateful)
    return is_rebuilt and bool(seeds) and all(seed is not None and not seed.epoch for seed in seeds)


def _groups_samples(facts: Facts) -> bool:
    return facts.groups is not None or facts.window is not None


def _doubting(recipe: Recipe, why: str | None) -> Recipe:
    """The data may never give the steps that the graph counts on."""
    pipeline = recipe.pipeline
    readers = {name: replace(each, doubt=each.doubt or why) for name, each in pipeline.readers.items()}
    return recipe.with_pipeline(pipeline.changed(readers=readers))


def _noting(recipe: Recipe, *notes: str) -> Recipe:
    return replace(recipe, origin=replace(recipe.origin, notes=(*recipe.origin.notes, *notes)))
