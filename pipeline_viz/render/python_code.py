"""A recipe as tf.data code: a script that runs, or just its ops to show a fix."""

import base64
import builtins
import json
import keyword
import re
import textwrap
import zlib
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import assert_never

import numpy as np

from pipeline_viz.recipe import model as m
from pipeline_viz.recipe.values import AUTOTUNE, FOREVER, Seed, Share, resolve
from pipeline_viz.recipe.write import describe_loop
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Ints
from pipeline_viz.traces import TRAIN

_MOST_IDS_IN_MEMORY = 10**7
_MOST_SPELLED_RANGES = 2
_OWN_NAMES = {"tf", "np", "base64", "zlib", "ds", "ids", "file", "worker", "epoch", "size", "file_starts"}
_OWN_NAMES |= {
    "preprocess",
    "augment",
    "pairs",
    "unpack",
    "read_file",
    "predicate",
    "file_pattern",
    "pair_up",
}

_PREPROCESS = """def preprocess(image, label):
    return image * 1, label * 1"""
_AUGMENT = """def augment(image, label):
    noise = tf.random.uniform([], maxval=1, dtype=tf.int64, seed=1)  # always 0: images stay indices
    return image * 1 + noise, label * 1"""
_PAIRS = """def pairs(start, stop):
    ids = {ids}
    return tf.data.Dataset.{dataset}((ids, ids))"""
_PAIR_UP = '''def pair_up(*parts):
    """The first branch's images with the last one's labels, cut or padded where batches differ in length."""
    images, labels = parts[0][0], tf.reshape(parts[-1][1], [-1])
    padded = tf.pad(labels, [[0, tf.size(images)]], constant_values=-1)[: tf.size(images)]
    return images, tf.ensure_shape(tf.reshape(padded, tf.shape(images)), images.shape)'''
_UNPACK = '''def unpack(text):
    """A flag for each sample, from compressed bits."""
    bits = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
    return tf.constant(np.unpackbits(bits).astype(bool))'''
_RECORD = """rows = csv.writer(sys.stdout, lineterminator="\\n")
steps = collections.Counter()


def record(batches, stream, epoch=0, worker=0):
    for images, _labels in batches:
        for sample in images.numpy().ravel():
            rows.writerow([0, worker, stream, epoch, steps[worker, stream], sample])
        steps[worker, stream] += 1"""


def to_python(recipe: m.Recipe, facts: Facts, endless_steps: Mapping[str, int]) -> str:
    """A script that prints the recipe's draws. `endless_steps` ends each epoch of a stream with no end."""
    spec = recipe.spec
    script = _Script(facts)
    body = [] if _starts_from_files(spec) else [f"ds = {script.pairs('0', str(facts.size))}"]
    lines, variables = script.streams(spec)
    entries = ", ".join(f"{_quoted(name)}: {variable}" for name, variable in variables.items())
    body += [*lines, f"return {variables[TRAIN]}" if list(variables) == [TRAIN] else f"return {{{entries}}}"]
    parameters = ", ".join(f"{name}=0" for name in sorted(script.parameters))
    loop = _loop(spec, script.parameters, endless_steps)
    modules = {"collections", "csv", "sys", *script.modules}
    if _step_limits(spec, endless_steps):
        modules.add("itertools")
    head = [
        '"""Prints each draw of a tf.data pipeline as CSV. A sample\'s image and label are its index."""',
        "",  # the user's words stay off the first two lines, where a comment can set the file's encoding
        *_comment(f"{recipe.name}: {spec.description}" if spec.description else recipe.name),
        "",
        *(f"import {module}" for module in sorted(modules - {"numpy"})),
        "",
        *(["import numpy as np"] if "numpy" in modules else []),
        "import tensorflow as tf",
    ]
    header = 'rows.writerow(["trial", "worker", "stream", "epoch", "step", "sample"])'
    sections = [
        "\n".join(head),
        *script.definitions,
        "\n".join([f"def build({parameters}):", *_indented(body)]),
        _RECORD,
        "\n".join(['if __name__ == "__main__":', *_indented([header, *loop])]),
    ]
    return "\n\n\n".join(sections) + "\n"


def pipeline_code(recipe: m.Recipe) -> str:
    """Only the ops, one to a line, with placeholders where the user has functions of their own."""
    spec, facts = recipe.spec, recipe.origin.facts
    lines, _ = _Sketch(facts.size if facts else spec.source.size).streams(spec)
    if spec.global_seed is not None:
        lines.insert(0, f"tf.random.set_seed({_first_epoch(spec.global_seed)})")
    if loop := describe_loop(spec.model_copy(update={"global_seed": None})):
        lines.append(f"# the loop: {loop}")
    return "".join(f"{line}\n" for line in lines)


class _Sketch:
    """Writes ops as statements, with placeholders for whatever depends on the data."""

    def __init__(self, size: int | None) -> None:
        self.size = size
        self.workers = 1
        self.parameters: set[str] = set()  # which of `worker` and `epoch` the statements use
        self.names = {*_OWN_NAMES, *keyword.kwlist, *vars(builtins)}
        self.has_batched = False
        self.holding_files: set[str] = set()  # the variables whose elements are files

    def streams(self, spec: m.Spec) -> tuple[list[str], dict[str, str]]:
        """The statements, and the variable that each stream ends up in."""
        self.workers = spec.workers
        lines = self.chain(spec.ops, "ds", "ds")
        if spec.streams == {TRAIN: ()}:
            return lines, {TRAIN: "ds"}
        variables = {name: self.variable(name) for name in spec.streams}
        for name, ops in spec.streams.items():
            lines += self.chain(ops, "ds", variables[name])
        return lines, variables

    def chain(self, ops: tuple[m.Op, ...], start: str, target: str) -> list[str]:
        if start in self.holding_files:
            self.holding_files.add(target)
        lines = [] if ops or start == target else [f"{target} = {start}"]
        for index, op in enumerate(ops):
            lines += self.statements(op, target if index else start, target)
        return lines

    def statements(self, op: m.Op, ds: str, target: str) -> list[str]:
        before: list[str] = []
        after: list[str] = []
        match op:
            case m.Map():
                value = _call(f"{ds}.map", self.mapper(op, ds), **_parallelism(op))
            case m.Shuffle():
                value = _call(
                    f"{ds}.shuffle",
                    self.amount(op.buffer_size),
                    seed=self.seed(op.seed),
                    reshuffle_each_iteration=None if op.reshuffle_each_iteration else False,
                )
            case m.Repeat(count=0):  # TensorFlow fails on repeat(0) after a shuffle
                value = f"{ds}.take(0)"
            case m.Repeat():
                value = f"{ds}.repeat({'' if op.count == FOREVER else op.count})"
            case m.Batch():
                size, self.has_batched = self.amount(op.batch_size), True
                value = _call(f"{ds}.batch", size, drop_remainder=op.drop_remainder or None)
            case m.Prefetch():
                tuned = op.buffer_size == AUTOTUNE
                value = f"{ds}.prefetch({'tf.data.AUTOTUNE' if tuned else self.amount(op.buffer_size)})"
            case m.Take() | m.Skip():
                value = f"{ds}.{op.name}({self.amount(op.count)})"
            case m.Cache() | m.Unbatch():
                value = f"{ds}.{op.name}()"
            case m.Shard():
                index = self.worker() if op.index is None else op.index
                value = f"{ds}.shard({op.num_shards or self.workers}, {index})"
            case m.Filter():
                value = f"{ds}.filter({self.predicate(op)})"
            case m.ListFiles():
                value = self.file_list(op)
                self.holding_files.add(target)
            case m.Interleave():
                before, reader = self.reader(op)
                value = _call(
                    f"{ds}.interleave",
                    reader,
                    cycle_length=op.cycle_length,
                    block_length=None if op.block_length == 1 else self.amount(op.block_length),
                    **_parallelism(op),
                )
                self.holding_files.discard(target)
            case m.Zip():
                before, branches = self.branches(op, ds, target)
                value = f"tf.data.Dataset.zip(({', '.join(branches)}{',' * (len(branches) == 1)}))"
                after = self.rejoin(target)
            case m.Concatenate():
                before, (value, *rest) = self.branches(op, ds, target)
                value += "".join(f".concatenate({branch})" for branch in rest)
            case m.Mix():
                before, branches = self.branches(op, ds, target)
                value = _call(
                    "tf.data.Dataset.sample_from_datasets",
                    f"[{', '.join(branches)}]",
                    weights=op.weights and list(op.weights),
                    seed=self.seed(op.seed),
                    stop_on_empty_dataset=op.stop_on_empty_dataset or None,
                )
            case _:
                assert_never(op)
        return [*before, f"{target} = {value}", *after]

    def branches(self, op: m.Join, ds: str, target: str) -> tuple[list[str], list[str]]:
        lines, variables = [], []
        for name, ops in op.datasets.items():
            variables.append(self.variable(name))
            lines += self.chain(ops, ds, variables[-1])
        if variables[0] not in self.holding_files:
            self.holding_files.discard(target)
        return lines, variables

    def reader(self, op: m.Interleave) -> tuple[list[str], str]:
        """What opens a file: the lines that define it, and how to refer to it."""
        opener = self.opener()
        if not op.ops:
            return [], opener
        name, samples = self.variable("read_and_prepare"), self.variable("samples")
        body = [f"{samples} = {opener}(file)", *self.chain(op.ops, samples, samples), f"return {samples}"]
        return [f"def {name}(file):", *_indented(body)], name

    def variable(self, wish: str) -> str:
        """A new name that resembles `wish` and hides nothing."""
        stem = re.sub(r"[^a-z0-9]+", "_", wish.lower()).strip("_")[:30]
        stem = stem if stem[:1].isalpha() else f"ds_{stem}".rstrip("_")
        name, number = stem, 1
        while name in self.names:
            number += 1
            name = f"{stem}_{number}"
        self.names.add(name)
        return name

    def amount(self, amount: int | Share) -> str:
        if isinstance(amount, Share) and self.size is None:
            share = Fraction(amount.percent) / 100
            return "size" if share == 1 else f"size * {share.numerator} // {share.denominator}"
        return str(resolve(amount, self.size or 0))

    def worker(self) -> str:
        if self.workers == 1:
            return "0"
        self.parameters.add("worker")
        return "worker"

    def seed(self, seed: Seed | None) -> str | None:
        if seed is None:
            return None
        self.parameters |= {name for name in ("worker", "epoch") if getattr(seed, name)}
        return str(seed)

    def mapper(self, op: m.Map, ds: str) -> str:
        return "augment" if op.random else "preprocess"

    def predicate(self, op: m.Filter) -> str:
        return "predicate"

    def file_list(self, op: m.ListFiles) -> str:
        shuffle = None if op.shuffle else False
        return _call("tf.data.Dataset.list_files", "file_pattern", shuffle=shuffle, seed=self.seed(op.seed))

    def opener(self) -> str:
        return "read_file"

    def rejoin(self, target: str) -> list[str]:
        return []


class _Script(_Sketch):
    """Fills the placeholders with functions over index pairs, and collects their definitions."""

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts.size)
        self.facts = facts
        self.definitions: dict[str, None] = {}  # in order of first use
        self.modules: set[str] = set()

    def pairs(self, start: str, stop: str) -> str:
        if self.facts.size <= _MOST_IDS_IN_MEMORY:
            text = _PAIRS.format(ids="tf.range(start, stop, dtype=tf.int64)", dataset="from_tensor_slices")
        else:
            text = _PAIRS.format(ids="tf.data.Dataset.range(start, stop)", dataset="zip")
        self.definitions[text] = None
        return f"pairs({start}, {stop})"

    def mapper(self, op: m.Map, ds: str) -> str:
        if ds in self.holding_files:
            noise = " + tf.random.uniform([], maxval=1, dtype=tf.int64, seed=1)"
            return f"lambda file: file * 1{noise * op.random}"
        self.definitions[_AUGMENT if op.random else _PREPROCESS] = None
        return super().mapper(op, ds)

    def predicate(self, op: m.Filter) -> str:
        if op.keep is None:
            return f"lambda image, label: {self.in_classes(op.classes or ())}"
        kept, of = Fraction(op.keep).as_integer_ratio()
        return f"lambda image, label: (image + 1) * {kept} // {of} > image * {kept} // {of}"

    def in_classes(self, classes: tuple[str, ...]) -> str:
        """A test of the index: the ranges that hold the classes, or else a flag for each sample."""
        assert self.facts.labels is not None
        wanted = np.array([name in classes for name in self.facts.class_names])[self.facts.labels]
        ranges = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
        if len(ranges) <= _MOST_SPELLED_RANGES:
            tests = [f"(image >= {start}) & (image < {stop})" for start, stop in ranges]
            return " | ".join(tests) or "image < 0"
        self.modules |= {"base64", "zlib", "numpy"}
        self.definitions[_UNPACK] = None
        name = self.variable("in_classes")
        packed = base64.b64encode(zlib.compress(np.packbits(wanted).tobytes(), 9)).decode()
        pieces = _indented(f'"{packed[at : at + 100]}"' for at in range(0, len(packed), 100))
        comment = _comment(f"Which samples are of the classes {', '.join(classes)}.")
        self.definitions["\n".join([*comment, f"{name} = unpack(", *pieces, ")"])] = None
        return f"tf.gather({name}, image)"

    def file_list(self, op: m.ListFiles) -> str:
        files = f"tf.data.Dataset.range({self.facts.files})"
        if not op.shuffle:
            return files
        return _call(f"{files}.shuffle", str(self.facts.files), seed=self.seed(op.seed))

    def opener(self) -> str:
        assert self.facts.file_starts is not None
        samples = self.pairs("file_starts[file]", "file_starts[file + 1]")
        self.definitions[f"file_starts = {_tensor(self.facts.file_starts)}"] = None
        self.definitions[f"def read_file(file):\n    return {samples}"] = None
        return "read_file"

    def rejoin(self, target: str) -> list[str]:
        if not self.has_batched:
            return [f"{target} = {target}.map(lambda *parts: (parts[0][0], parts[-1][1]))"]
        self.definitions[_PAIR_UP] = None
        return [f"{target} = {target}.map(pair_up)"]


def _loop(spec: m.Spec, parameters: set[str], endless_steps: Mapping[str, int]) -> list[str]:
    counts = {"epoch": spec.loop.epochs, "worker": spec.workers}
    loops = [name for name, count in counts.items() if count > 1]
    rebuilds = spec.loop.iterator == "rebuild" and "epoch" in loops
    known = [name for name in loops if name in parameters and (rebuilds or name == "worker")]
    holder = "dataset" if list(spec.streams) == [TRAIN] else "datasets"
    build = f"{holder} = {_call('build', **{name: name for name in known})}"
    limits = _step_limits(spec, endless_steps)

    lines = [build] if rebuilds else []
    for name in spec.streams:
        batches = holder if holder == "dataset" else f"datasets[{_quoted(name)}]"
        if name == TRAIN and spec.loop.iterator == "continue" and "epoch" in loops:
            # Opened at its turn: a new iterator takes the next seeds of a shuffle that streams share.
            lines += ["if epoch == 0:", f"    iterator = iter({batches})"]
            batches = "iterator"
        if name in limits:
            batches = f"itertools.islice({batches}, {limits[name]})"
        lines.append(_call("record", batches, _quoted(name), **{name: name for name in loops}))
    if "epoch" in loops:
        lines = [f"for epoch in range({spec.loop.epochs}):", *_indented(lines)]
    if not rebuilds:
        lines.insert(0, build)
    if (seed := spec.global_seed) is not None:
        lines.insert(0, f"tf.random.set_seed({_first_epoch(seed) if 'worker' in loops else seed.base})")
    if "worker" in loops:
        lines = [f"for worker in range({spec.workers}):", *_indented(lines)]
    return lines


def _step_limits(spec: m.Spec, endless_steps: Mapping[str, int]) -> dict[str, int]:
    limits = dict(endless_steps)
    if spec.loop.steps_per_epoch is not None and TRAIN in spec.streams:
        limits[TRAIN] = spec.loop.steps_per_epoch
    return limits


def _starts_from_files(spec: m.Spec) -> bool:
    return bool(spec.ops) and isinstance(spec.ops[0], m.ListFiles)


def _first_epoch(seed: Seed) -> Seed:
    return Seed(seed.base, seed.worker)


def _parallelism(op: m.Map | m.Interleave) -> dict[str, object]:
    if op.num_parallel_calls is None:
        return {}  # TensorFlow warns of a `deterministic` that has no effect
    calls = "tf.data.AUTOTUNE" if op.num_parallel_calls == AUTOTUNE else op.num_parallel_calls
    return {"num_parallel_calls": calls, "deterministic": op.deterministic}


def _call(function: str, /, *arguments: str, **named: object) -> str:
    given = [f"{name}={value}" for name, value in named.items() if value is not None]
    return f"{function}({', '.join([*arguments, *given])})"


def _tensor(starts: Ints) -> str:
    files, size = len(starts) - 1, int(starts[-1])
    if files > 8 and starts.tolist() == [round(k * size / files) for k in range(files + 1)]:
        return f"tf.constant([round(k * {size} / {files}) for k in range({files + 1})], tf.int64)"
    rows = textwrap.wrap(", ".join(map(str, starts.tolist())), 70)
    listed = rows[0] if len(rows) == 1 else "\n".join(["", *_indented(rows), ""])
    return f"tf.constant([{listed}], tf.int64)"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def _comment(text: str) -> list[str]:
    visible = "".join(letter if letter.isprintable() else " " for letter in text)
    return [f"# {line}" for line in textwrap.wrap(visible, 100)]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
