"""What every producer of draws yields: a header, then for each trial the draws in chunks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pipeline_viz.model import loop
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Bools, Ints, take_runs

CHUNK_DRAWS = 1 << 18  # producers aim for chunks of about this many draws


@dataclass(frozen=True, eq=False)
class Population:
    """The distinct samples in one full read of a stream without its repeats, all workers together."""

    size: int
    members: Bools | None = None  # a mask over the source; None when it is the whole source


@dataclass(frozen=True)
class StreamInfo:
    name: str
    batch_size: int  # draws in one worker's full step; 1 without batching
    epochs_are_passes: bool  # otherwise a pass is a run of as many draws as the population has samples
    restarts: bool  # each epoch is known to begin a new read of the data
    steps_per_epoch: int | None = None  # what the loop asks for, if known
    given_role: loop.Role | None = None  # a script's streams have the role of the call that reads them
    phase: int = 0
    call: str | None = None  # as in `model.Reader`
    anonymous: str | None = None  # why its draws cannot be told apart; each then has a number of its own
    unmatched: str | None = None  # why its samples could not be compared with the other streams'

    @property
    def role(self) -> loop.Role:
        return self.given_role or loop.Role.of_name(self.name)


@dataclass(frozen=True, eq=False)
class Header:
    facts: Facts
    streams: tuple[StreamInfo, ...]
    workers: int
    trials: int
    expected_draws: int  # in one trial; an estimate
    size_is_known: bool = True  # a log shows only the samples that were drawn
    incomplete: str | None = None  # why measured draws stop short of the loop's end


@dataclass(frozen=True, eq=False)
class Chunk:
    """Whole, non-empty batches of one stream and epoch, ordered by step in the epoch, then by worker."""

    stream: str
    epoch: int
    samples: Ints  # contiguous int32, one for each draw
    sizes: Ints  # int64, one for each batch, as are `steps` and `workers`
    steps: Ints  # each worker's count runs on across epochs
    workers: Ints
    partners: Ints | None = None  # for each draw, whose label it carries; −1 for nobody's
    branches: Ints | None = None  # for each draw, the branch of the last mix it came through, or −1
    contents: Ints | None = None  # measured draws only: a hash of the values that the model got
    restarted: bool = False  # these are the first draws after the job was stopped and built again


@dataclass(frozen=True)
class EpochEnd:
    """Follows the last chunk of every epoch of every stream, also of an empty one."""

    stream: str
    epoch: int
    steps: tuple[int, ...]  # taken by each worker in this epoch
    ran_dry: bool = False  # the data ended before the loop had all that it asked for


Event = Chunk | EpochEnd


class Trace(Protocol):
    """Draws that can be read again and again. A stream's epochs come in order."""

    @property
    def header(self) -> Header: ...

    @property
    def engine(self) -> str:
        """``tensorflow``, ``replay``, ``log``, ``iterable`` or, for a script's real draws, ``measured``."""

    @property
    def device(self) -> str:
        """Where the batches arrived. Final once the events have been read, as `notes` is."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    def populations(self, trial: int) -> Mapping[str, Population]: ...

    def events(self, trial: int) -> Iterator[Event]: ...


@dataclass(frozen=True, eq=False)
class Steps:
    """Consecutive steps of one worker."""

    rows: Ints  # one for each draw; an engine's are int32, with the columns that `engines.driver` names
    sizes: Ints  # int64, the draws of each step


def merge_workers(reads: Mapping[int, Steps], taken: Ints) -> tuple[Steps, Ints, Ints]:
    """The workers' steps in a chunk's order, with the number and the worker of each.

    `taken` has each worker's steps before these.
    """
    turns = np.concatenate([np.arange(len(read.sizes)) for read in reads.values()])
    workers = np.repeat(list(reads), [len(read.sizes) for read in reads.values()])
    sizes = np.concatenate([read.sizes for read in reads.values()])
    rows = next(iter(reads.values())).rows
    if len(reads) > 1:
        order = np.argsort(turns, kind="stable")
        rows = take_runs(np.concatenate([read.rows for read in reads.values()]), sizes, order)
        turns, workers, sizes = turns[order], workers[order], sizes[order]
    return Steps(rows, sizes), taken[workers] + turns, workers
