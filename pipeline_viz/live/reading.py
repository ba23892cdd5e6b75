"""From named datasets to a recipe: the stages in order."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline_viz import model as m
from pipeline_viz.live.chains import nest
from pipeline_viz.live.graphs import Function
from pipeline_viz.live.groups import sample_groups, window_times
from pipeline_viz.live.identity import Identities
from pipeline_viz.live.labels import class_names, record_labels, source_labels
from pipeline_viz.live.layout import Layout, lay_out
from pipeline_viz.live.makers import credit_makers
from pipeline_viz.live.nodes import DatasetNode, is_source, sample_inputs, upstream
from pipeline_viz.live.notes import Notes
from pipeline_viz.live.objects import ProvenanceOf, read_nodes
from pipeline_viz.live.options import LiveOptions
from pipeline_viz.live.pairing import unpaired_map
from pipeline_viz.live.parts import Parts, SourcePart
from pipeline_viz.live.settings import read_settings, undistributed
from pipeline_viz.live.sizes import element_bytes, size_parts
from pipeline_viz.live.source import describe_source
from pipeline_viz.live.stored_order import is_shuffled
from pipeline_viz.live.streams import require_dataset
from pipeline_viz.live.translate import Translator
from pipeline_viz.live.windows import cut_windows
from pipeline_viz.recipe.document import Origin, Recipe
from pipeline_viz.sources.array_labels import Labels
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints

_DEFAULTS = LiveOptions()


@dataclass(frozen=True, eq=False)
class Reading:
    recipe: Recipe
    sources: list[tuple[Any, Ints]]  # each dataset that gives samples as stored, and the id of each of them


def read_recipe(streams: Mapping[str, Any], options: LiveOptions = _DEFAULTS, **watched: Any) -> Recipe:
    return read_datasets(streams, options, **watched).recipe


def read_datasets(
    streams: Mapping[str, Any],
    options: LiveOptions = _DEFAULTS,
    *,
    provenance_of: ProvenanceOf = lambda dataset: None,
    draws_in_python: Callable[[Any], bool] = lambda dataset: False,
) -> Reading:
    """The two functions tell what only someone who watched the datasets being built can know."""
    options.check_streams(streams)
    for name, dataset in streams.items():
        require_dataset(name, dataset)
    notes = Notes(options.watched, list(options.notes))
    settings = read_settings(streams, options, notes)
    nodes = read_nodes(
        {name: undistributed(each) for name, each in streams.items()}, provenance_of, draws_in_python
    )
    cut_windows(nodes.values())
    credit_makers(nodes.values())

    parts = Parts(notes)
    streams_of = _streams_of(parts, nodes)
    in_records = {part: record_labels(part, options.label_choice, notes) for part in streams_of}
    size_parts(streams_of, options, notes)
    layout = lay_out(list(streams_of), Identities(_lookups(parts, nodes.values(), streams_of), notes), notes)
    if any(map(layout.is_permuted_anew, streams_of)):
        notes.add("Keras permuted the same windows twice. The later order is drawn as another random one.")
    labels = source_labels(layout, streams_of, in_records, options, notes)
    if labels is not None:
        labels = Labels(labels.codes, class_names(labels, options.class_names))
    training = [nodes[name] for name in options.training if name in nodes] or list(nodes.values())
    known = _facts(layout, labels, streams_of, _stored_shuffled(parts, training, layout, labels), options)

    unpaired = {node for last in nodes.values() if (node := unpaired_map(last, parts.unrelated))}
    source = describe_source(known, layout, options, notes)
    # A filter of a recipe that lives on as text can name only the classes that the text holds.
    nameable = labels if source.classes or source.data or not options.saved_in else None
    translator = Translator(parts, layout, nameable, settings, unpaired, notes)
    lasts = {name: translator.stream(node) for name, node in nodes.items()}
    chains = nest(lasts, len(layout.file_counts), options.loop.iterator == "rebuild", notes)
    first = next(iter(streams_of))
    spans = {(): options.call, ("source",): first.node.provenance.span}
    pipeline = m.Pipeline(
        source=source,
        ops=chains.ops,
        streams=chains.streams,
        workers=settings.workers,
        auto_shard=settings.auto_shard(parts.under(training[0])),
        loop=options.loop,
        global_seed=chains.global_seed,
        ignore=options.ignore,
        spans={address: span for address, span in spans.items() if span},
        sample_bytes=None if first.files else element_bytes(first.node, 0),
    )
    origin = Origin(
        options.name,
        notes=tuple(notes.shown),
        text_notes=tuple(notes.for_the_text),
        is_python=True,
        facts=known,
    )
    return Reading(Recipe(pipeline, origin), _numbered_sources(parts, nodes.values(), layout))


def _streams_of(parts: Parts, nodes: Mapping[str, DatasetNode]) -> dict[SourcePart, list[str]]:
    for node in nodes.values():
        parts.under(node)  # a zip in one stream may show that two parts of another hold the same samples
    streams_of: dict[SourcePart, list[str]] = {}
    for name, node in nodes.items():
        for part in parts.under(node):
            streams_of.setdefault(part, []).append(name)
    return streams_of


def _lookups(
    parts: Parts, lasts: Iterable[DatasetNode], wanted: Iterable[SourcePart]
) -> dict[SourcePart, list[Function]]:
    """For each part, the functions that its elements go through."""
    lookups: dict[SourcePart, list[Function]] = {part: [] for part in wanted}
    for node in _holding_samples(lasts):
        if node.function and node.kind != "Filter" and not is_source(node) and not node.function.is_identity:
            earlier = _holding_samples(node.inputs)
            if not any(
                each.function and each.kind != "Filter" and not each.function.is_identity for each in earlier
            ):
                for part in parts.under(node):
                    lookups[part].append(node.function)
    return lookups


def _holding_samples(lasts: Iterable[DatasetNode]) -> list[DatasetNode]:
    """The nodes that samples pass through on their way to these."""
    found = dict.fromkeys(lasts)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        inputs = [] if is_source(node) else [each for each in sample_inputs(node) if each not in found]
        found |= dict.fromkeys(inputs)
        waiting += inputs
    return list(found)


def _stored_shuffled(
    parts: Parts, training: list[DatasetNode], layout: Layout, labels: Labels | None
) -> bool | None:
    """Whether what is trained on is stored in a random order. Shuffled parts in a row need not be."""
    trained = dict.fromkeys(part for node in training for part in parts.under(node) if part.sample_count)
    verdicts = {is_shuffled(part, labels.codes[layout.ids(part)] if labels else None) for part in trained}
    shuffles = [node for node in upstream(training) if node.kind == "Shuffle"]
    if len(trained) == 1 and any("_from_directory" in (each.provenance.maker or "") for each in shuffles):
        return True  # Keras' loaders permute their files whenever they shuffle, however few there are
    if False in verdicts:
        return False
    in_turn = len(trained) > 1 and any(node.kind == "Concatenate" for node in upstream(training))
    return None if None in verdicts or in_turn else True


def _facts(
    layout: Layout,
    labels: Labels | None,
    streams_of: Mapping[SourcePart, list[str]],
    shuffled: bool | None,
    options: LiveOptions,
) -> Facts:
    window, starts = window_times(layout)
    return Facts(
        layout.size,
        labels=labels.codes if labels else None,
        class_names=labels.names if labels else (),
        file_starts=None if layout.files is None else np.cumsum([0, *layout.file_counts], dtype=np.int64),
        shuffled=shuffled if options.shuffled is None else options.shuffled,
        groups=sample_groups(layout, streams_of, options),
        window=window,
        starts=starts,
    )


def _numbered_sources(parts: Parts, lasts: Iterable[DatasetNode], layout: Layout) -> list[tuple[Any, Ints]]:
    sources = []
    for node in _holding_samples(lasts):
        (part, *others), opener = parts.under(node), parts.openers.get(node)
        if opener is None:
            gives_samples = is_source(node) and (part.files is None or part.files[0].reader is node)
        else:
            whole_files = node.kind != "Interleave" and opener.last is opener.first
            gives_samples = whole_files and parts.in_stored_order(node.inputs[0])
        is_exact = not part.doubt and not layout.is_permuted_anew(part)
        if gives_samples and not others and is_exact and node.dataset is not None:
            sources.append((node.dataset, layout.ids(part)))
    return sources
