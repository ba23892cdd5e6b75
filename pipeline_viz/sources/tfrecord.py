"""Labels in TFRecord files of ``tf.train.Example``."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pipeline_viz.sources import example
from pipeline_viz.sources.class_names import BadLabel, class_name
from pipeline_viz.sources.classes import Classes, hot_columns
from pipeline_viz.sources.facts import Facts
from pipeline_viz.sources.labels import LabelChoice
from pipeline_viz.sources.records import payloads
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.progress import track

_MAX_LABEL_BYTES = 1 << 20
_KNOWN_LABEL_BYTES = 1 << 25
_NOT_LABELS = ("height", "width", "depth", "channels", "rows", "cols", "id", "idx", "index")


def read(paths: Sequence[Path], choice: LabelChoice) -> Facts:
    classes, counts = Classes(), []
    feature = _LabelFeature(choice)
    with track("Reading labels", sum(path.stat().st_size for path in paths)) as advance:
        for path in paths:
            records = payloads(path, advance)
            if not choice.wanted:
                counts.append(sum(1 for _ in records))
                continue
            counts.append(0)
            labels = feature.labels(records, path)
            while block := list(itertools.islice(labels, 1 << 16)):
                classes.add_values(block)
                counts[-1] += len(block)
    return classes.facts(counts, choice.notes(f"the feature {feature.name}") if feature.name else ())


class _LabelFeature:
    """Chosen at the first record, then read from every one."""

    def __init__(self, choice: LabelChoice) -> None:
        self.name: str | None = None
        self._choice = choice
        self._known: dict[bytes, str] = {}  # there are few classes, so each is decoded once

    def labels(self, records: Iterator[example.Payload], path: Path) -> Iterator[str]:
        for number, record in enumerate(records):
            try:
                if self.name is None:
                    self.name = _choose(record, self._choice, path)
                yield self._label(record, self.name)
            except example.NotAnExample:
                cause = "this is not a tf.train.Example; to count the records, set labels to false"
                raise InputError(f"record {number}: {cause}", path) from None
            except BadLabel as error:
                raise InputError(f"record {number}, feature {self.name}: {error}", path) from None

    def _label(self, record: example.Payload, name: str) -> str:
        if (found := example.features(record).get(name.encode())) is None:
            raise BadLabel("the record has no such feature")
        start, stop = found
        if stop - start > _MAX_LABEL_BYTES:
            raise BadLabel(f"{stop - start:,} bytes are too many for a label")
        feature = record[start:stop]
        if feature not in self._known:
            if len(self._known) * len(feature) > _KNOWN_LABEL_BYTES:
                self._known.clear()
            self._known[feature] = _class_of(feature)
        return self._known[feature]


def _class_of(feature: bytes) -> str:
    _, values = example.decode(feature)
    if not values:
        raise BadLabel("the label is empty")
    return class_name(values[0] if len(values) == 1 else int(hot_columns(np.array([values]))[0]))


def _choose(record: example.Payload, choice: LabelChoice, path: Path) -> str:
    parts, plausible = {}, []
    for raw_name, (start, stop) in sorted(example.features(record).items()):
        name = raw_name.decode(errors="replace")
        parts[name] = f"{stop - start:,} bytes"
        if stop - start <= 1 << 13:
            kind, values = example.decode(record[start:stop])
            parts[name] = kind if len(values) == 1 else f"{len(values):,} × {kind}"
            if kind != "bytes" and name.lower().rpartition("/")[2] not in _NOT_LABELS:
                try:
                    _class_of(record[start:stop])
                except BadLabel:
                    continue
                plausible.append(name)
    if not parts:
        raise example.NotAnExample
    return choice.pick("feature", parts, plausible, path)
