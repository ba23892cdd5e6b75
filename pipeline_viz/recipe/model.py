"""The typed model of a recipe. Names, defaults and meaning are tf.data's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema, model_validator

from pipeline_viz.recipe import values as v
from pipeline_viz.support.errors import InputError, unknown
from pipeline_viz.support.files import Encoding

if TYPE_CHECKING:
    from pipeline_viz.sources.facts import Facts

Address = tuple[str | int, ...]  # keys and indices from the top of the YAML, such as ("streams", "val", 0)
DATA_FORMATS = ("hdf5", "tfrecord", "csv", "npy", "directory")
IteratorMode = Literal["fresh", "continue", "rebuild"]


@dataclass(frozen=True)
class Site:
    """Where something stands in the recipe's text."""

    address: Address = ()
    line: int = 1
    column: int = 1


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _as_given(value: object) -> object:
    return value


# The parser validates nested ops one by one, to know each one's line.
Chain = Annotated[tuple["Op", ...], PlainValidator(_as_given), WithJsonSchema({"$ref": "#/definitions/ops"})]
Branches = Annotated[
    dict[str, tuple["Op", ...]], PlainValidator(_as_given), WithJsonSchema({"$ref": "#/definitions/branches"})
]


class BaseOp(Model):
    name: ClassVar[str]
    site: Annotated[Site, PlainValidator(_as_given)] = Field(Site(), repr=False)

    @classmethod
    def arguments(cls) -> list[str]:
        """In tf.data's order; the first takes the short form."""
        return [name for name in cls.model_fields if name != "site"]

    def chains(self) -> Mapping[str, tuple["Op", ...]]:
        """The lists of ops nested in this one."""
        return {}


class Map(BaseOp):
    """Change each element's values. `random` stands for an augmentation."""

    name = "map"
    random: v.Flag = False
    num_parallel_calls: v.Parallelism | None = None
    deterministic: v.Flag | None = None


class Shuffle(BaseOp):
    """Draw each element at random from a buffer of the next `buffer_size`."""

    name = "shuffle"
    buffer_size: v.Amount
    seed: v.SeedValue | None = None
    reshuffle_each_iteration: v.Flag = True


class Repeat(BaseOp):
    """Read the input `count` times, or forever."""

    name = "repeat"
    count: v.Times = v.FOREVER


class Batch(BaseOp):
    """Group consecutive elements."""

    name = "batch"
    batch_size: v.Amount
    drop_remainder: v.Flag = False


class Prefetch(BaseOp):
    """Read ahead in the background."""

    name = "prefetch"
    buffer_size: v.TunedAmount = v.AUTOTUNE


class Take(BaseOp):
    """Keep the first `count` elements; -1 keeps all."""

    name = "take"
    count: v.Count


class Skip(BaseOp):
    """Drop the first `count` elements; -1 drops all."""

    name = "skip"
    count: v.Count


class Cache(BaseOp):
    """Keep the first complete pass, and replay it from then on."""

    name = "cache"


class Unbatch(BaseOp):
    """Split batches into their elements."""

    name = "unbatch"


class Shard(BaseOp):
    """Keep every `num_shards`-th element from `index` on. They default to the workers and this worker."""

    name = "shard"
    num_shards: v.Positive | None = None
    index: v.Index | None = None


class Filter(BaseOp):
    """Keep the samples of some `classes`, or an evenly spaced share of them."""

    name = "filter"
    classes: v.Texts | None = None
    keep: v.Keep | None = None

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if (self.classes is None) == (self.keep is None):
            raise ValueError("needs either classes or keep")
        return self


class ListFiles(BaseOp):
    """Start from the source's files instead of its samples."""

    name = "list_files"
    shuffle: v.Flag = True
    seed: v.SeedValue | None = None


class Interleave(BaseOp):
    """Read `cycle_length` files at a time, `block_length` samples from each in turn."""

    name = "interleave"
    cycle_length: v.Positive
    block_length: v.Amount = 1
    num_parallel_calls: v.Parallelism | None = None
    deterministic: v.Flag | None = None
    ops: Chain = ()

    def chains(self) -> Mapping[str, tuple["Op", ...]]:
        return {"ops": self.ops}


class Join(BaseOp):
    """An op whose branches all start from the same dataset object."""

    datasets: Branches

    def chains(self) -> Mapping[str, tuple["Op", ...]]:
        return self.datasets


class Zip(Join):
    """Pair the branches' elements. An element's sample is its first branch's."""

    name = "zip"


class Concatenate(Join):
    """Read the branches one after the other."""

    name = "concatenate"


class Mix(Join):
    """Draw each element from a branch picked at random."""

    name = "sample_from_datasets"
    weights: v.Weights | None = None
    seed: v.SeedValue | None = None
    stop_on_empty_dataset: v.Flag = False

    @model_validator(mode="after")
    def _a_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.datasets):
            raise ValueError(f"has {len(self.weights)} weights for {len(self.datasets)} datasets")
        return self


Op = (
    Map
    | Shuffle
    | Repeat
    | Batch
    | Prefetch
    | Take
    | Skip
    | Cache
    | Unbatch
    | Shard
    | Filter
    | ListFiles
    | Interleave
    | Zip
    | Concatenate
    | Mix
)
OPS: dict[str, type[Op]] = {kind.name: kind for kind in get_args(Op)}


class Source(Model):
    """The samples: a size, or real data to take the size, labels and files from."""

    size: v.Positive | None = Field(None, description="Samples 0 … size−1.")
    classes: v.Counts | None = Field(
        None, description="How many classes, stored sorted, or each one's count."
    )
    files: v.Counts | None = Field(None, description="How many files, or each one's count.")
    hdf5: v.Text | None = Field(None, description="An HDF5 file or a glob.")
    tfrecord: v.Text | None = Field(
        None, description="A TFRecord file, a glob or a TensorFlow Datasets folder."
    )
    csv: v.Text | None = Field(None, description="A CSV file or a glob.")
    npy: v.Text | None = Field(None, description="A .npy file of labels, or a glob.")
    directory: v.Text | None = Field(None, description="A directory with a folder for each class.")
    labels: v.Text | None = Field(None, description="The dataset, feature or column that holds the labels.")

    @property
    def data(self) -> tuple[str, str] | None:
        """The format and path of the real data, if any."""
        return next(((name, getattr(self, name)) for name in DATA_FORMATS if getattr(self, name)), None)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        origins = [name for name in ("size", *DATA_FORMATS) if getattr(self, name)]
        if len(origins) != 1:
            given = f"has {' and '.join(origins)}, but " if origins else ""
            raise ValueError(f"{given}needs exactly one of size, {', '.join(DATA_FORMATS)}")
        if self.labels is not None and self.data is None:
            raise ValueError("has labels, which names a part of real data; with a size, give classes")
        return self


def _iterator_mode(value: object) -> str:
    word = v.text(value).strip().lower()
    if word not in get_args(IteratorMode):
        raise ValueError("has an " + unknown("mode", word, get_args(IteratorMode)))
    return word


class Loop(Model):
    """How the training loop reads the streams."""

    epochs: v.Positive = 1
    steps_per_epoch: v.Positive | None = Field(
        None, description="For train; by default, until the data ends."
    )
    iterator: Annotated[
        IteratorMode, PlainValidator(_iterator_mode), WithJsonSchema({"enum": list(get_args(IteratorMode))})
    ] = Field(
        "fresh", description="A new iterator each epoch, one for all epochs, or a new dataset each epoch."
    )


class Spec(Model):
    """A tf.data pipeline and the loop that reads it."""

    description: v.Text = Field("", description="What the recipe shows, in one line.")
    source: Source
    ops: Chain = Field((), description="The ops that every stream starts with.")
    streams: Branches = Field({"train": ()}, description="Only train trains; every other stream evaluates.")
    workers: v.Positive = Field(1, description="Each builds the pipeline for itself.")
    loop: Loop = Field(default_factory=Loop)
    global_seed: v.SeedValue | None = Field(
        None, description="tf.random.set_seed, called once by each worker."
    )
    ignore: v.Texts = Field((), description="Rules that this recipe breaks on purpose.")

    def all_ops(self) -> Iterator[Op]:
        for chain in (self.ops, *self.streams.values()):
            yield from walk(chain)


def walk(chain: tuple[Op, ...]) -> Iterator[Op]:
    """Every op of a chain, the nested ones too, in the order written."""
    for op in chain:
        yield op
        for nested in op.chains().values():
            yield from walk(nested)


class SourceTerm(str):
    """Names an op that the user never wrote: it stands for how a live dataset's source was made."""


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a recipe's text came from."""

    name: str
    path: Path | None = None  # the user's own file; None for bundled and in-memory recipes
    encoding: Encoding = field(default_factory=Encoding)
    notes: tuple[str, ...] = ()  # what was assumed in making the recipe
    # For a recipe read off a live dataset: each op in the user's terms. Its fixes are shown as code.
    live_ops: Mapping[Address, str] | None = None
    facts: "Facts | None" = None  # used in place of the source's, for labels that the text cannot hold

    @property
    def label(self) -> str:
        return self.name if self.path is None else str(self.path)

    @property
    def folder(self) -> Path:
        """What the recipe's paths are relative to."""
        return Path() if self.path is None else self.path.parent


@dataclass(frozen=True, eq=False)
class Recipe:
    """A validated recipe with the text that it was read from."""

    spec: Spec = field(repr=False)
    text: str
    origin: Origin = field(repr=False)
    sites: Mapping[Address, Site] = field(repr=False)  # of every key that is not inside an op

    @property
    def name(self) -> str:
        return self.origin.name

    def site(self, *address: str | int) -> Site:
        """Where a key stands or, if it is left out, the nearest one around it."""
        while address and address not in self.sites:
            address = address[:-1]
        return self.sites.get(address, Site())

    def error(self, cause: str, site: Site) -> InputError:
        return InputError(cause, self.origin.label, site.line, site.column)
