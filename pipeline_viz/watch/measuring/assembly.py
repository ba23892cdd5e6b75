"""Makes a trace of a recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline_viz.model import Role
from pipeline_viz.sources.facts import Facts
from pipeline_viz.support.arrays import Bools, Ints
from pipeline_viz.traces import CHUNK_DRAWS, Chunk, EpochEnd, Event, Header, Population, StreamInfo
from pipeline_viz.watch.measuring.facts import is_stored_shuffled, with_labels
from pipeline_viz.watch.measuring.identity import SINGLE_READ
from pipeline_viz.watch.measuring.numbering import JobNumbering
from pipeline_viz.watch.measuring.recording import Recording
from pipeline_viz.watch.measuring.streams import RecordedStream
from pipeline_viz.watch.measuring.tags import BRANCH, PARTNER_PLACE, PLACE, SUPPLY
from pipeline_viz.watch.measuring.trace import MeasuredTrace


def assemble(
    recording: Recording, graphs_facts: Facts | None, known: Sequence[tuple[Any, Ints]], doubts: Sequence[str]
) -> MeasuredTrace:
    """`known` has the numbers that the job's graph gives to the elements of some datasets."""
    numbering = JobNumbering(recording, known)
    facts = _facts(recording, numbering, graphs_facts)
    streams = [_MeasuredStream(name, each, numbering, facts.size) for name, each in recording.streams.items()]
    turns = sorted(
        (stream.reader.phase, epoch, place)
        for place, stream in enumerate(streams)
        for epoch in range(len(stream.epochs))
    )
    events = [event for _, epoch, place in turns for event in streams[place].events(epoch)]
    reasons = [*filter(None, (stream.shortfall for stream in streams)), *doubts]
    header = Header(
        facts,
        tuple(stream.info() for stream in streams),
        workers=1,
        trials=1,
        expected_draws=sum(len(event.samples) for event in events if isinstance(event, Chunk)),
        size_is_known=all(stream.held is not None for stream in streams if stream.epochs),
        incomplete=reasons[0] if reasons else None,
    )
    notes = [f"{reason[0].upper()}{reason[1:]}." for reason in dict.fromkeys(reasons)]
    populations = {stream.name: stream.population() for stream in streams}
    return MeasuredTrace(header, (*facts.notes, *notes), populations, events)


class _MeasuredStream:
    def __init__(self, name: str, recorded: RecordedStream, numbering: JobNumbering, size: int) -> None:
        self.name, self.reader = name, recorded.read.reader
        self._recorded, self._numbering, self._size = recorded, numbering, size
        self.epochs = [epoch for k, epoch in enumerate(recorded.epochs) if (name, k) in numbering.samples]
        self._supplies = numbering.supplies_of(name)
        self._anonymous = next(
            filter(None, (numbering.identified[k].anonymous for k in self._supplies)), None
        )
        self._resamples = bool(recorded.feed and recorded.feed.resamples)
        self.held = numbering.samples.get((name, SINGLE_READ))  # the draws of one read without repeats
        if self.held is None and recorded.holds_its_supplies and self._supplies and not self._anonymous:
            self.held = np.concatenate([numbering.numbers[supply] for supply in self._supplies])
        self._steps_taken = 0

    @property
    def shortfall(self) -> str | None:
        done, planned = len(self.epochs), self.reader.loop.epochs
        if done == planned:
            return self._recorded.feed.doubt if self._recorded.feed else None
        read = f"only {done:,} of the {planned:,} epochs" if done else "no whole epoch"
        feed, cause = self._recorded.feed, self._recorded.stopped or ""
        may_be_endless = feed is not None and feed.length is None and not self.reader.steps
        if may_be_endless and not done and "--budget" in cause:
            cause += ", or it never ends and no number of steps is given"
        return f"{read} of {self.name} could be read: {cause}"

    def _drawn(self, epochs: int) -> Ints:
        runs = [self._numbering.samples[self.name, epoch] for epoch in range(min(epochs, len(self.epochs)))]
        return np.concatenate([np.zeros(0, np.int32), *runs])

    def population(self) -> Population:
        members: Bools = np.zeros(self._size, bool)
        if self._anonymous:
            members[self._drawn(1)] = True
        elif self.held is None or self._resamples:
            members[self._drawn(len(self.epochs))] = True
        if self.held is not None and not self._anonymous:
            members[self.held] = True
        count = int(np.count_nonzero(members))
        return Population(count, None if count == self._size else members)

    def info(self) -> StreamInfo:
        sizes = self.epochs[0].sizes if self.epochs else np.zeros(0, np.int64)
        batch_size = int(np.bincount(sizes, sizes).argmax()) if len(sizes) else 1
        feed = self._recorded.feed
        is_restarted = self.reader.role is not Role.TRAINS or self.reader.loop.iterator != "continue"
        restarts = bool(feed and feed.restartable) and is_restarted and all(e.began_anew for e in self.epochs)
        if len(self.epochs) == 1 and self.reader.loop.iterator == "keras" and self.reader.role is Role.TRAINS:
            restarts = restarts and self.epochs[0].reached_end  # or else Keras would go on with its iterator
        unmatched = (self._numbering.unmatched.get(supply) for supply in self._supplies)
        return StreamInfo(
            self.name,
            batch_size,
            self._epochs_are_passes(batch_size, restarts),
            restarts,
            self.reader.steps,
            self.reader.role,
            self.reader.phase,
            self.reader.call,
            anonymous=self._anonymous,
            unmatched=next(filter(None, unmatched), None),
        )

    def _epochs_are_passes(self, batch_size: int, restarts: bool) -> bool:
        if self._anonymous:
            return True
        if self.held is None or self._resamples or not self.epochs:
            return False
        excess = int(self.epochs[0].sizes.sum()) - len(self.held)
        # steps_per_epoch = size // batch_size means "once through", though it is part of a step short.
        return excess == 0 or (restarts and abs(excess) < min(batch_size, len(self.held) / 4))

    def events(self, number: int) -> Iterator[Event]:
        epoch, feed = self.epochs[number], self._recorded.feed
        assert feed is not None
        samples, draws = self._numbering.samples[self.name, number], epoch.draws
        partners = self._partners(samples, draws.tags) if feed.zipped else None
        branches = draws.tags[:, BRANCH].astype(np.int32) if feed.mixed else None
        starts = np.concatenate([[0], np.cumsum(epoch.sizes)])
        stride = max(1, CHUNK_DRAWS // int(epoch.sizes.max(initial=1)))
        for first in range(0, len(epoch.sizes), stride):
            sizes = epoch.sizes[first : first + stride]
            part = slice(starts[first], starts[first + len(sizes)])
            steps = self._steps_taken + first + np.arange(len(sizes))
            columns = {"partners": partners, "branches": branches, "contents": draws.contents}
            extras: dict[str, Any] = {name: each[part] for name, each in columns.items() if each is not None}
            yield Chunk(self.name, number, samples[part], sizes, steps, np.zeros_like(sizes), **extras)
        self._steps_taken += len(epoch.sizes)
        yield EpochEnd(self.name, number, (len(epoch.sizes),), len(epoch.sizes) < (self.reader.steps or 1))

    def _partners(self, samples: Ints, tags: Ints) -> Ints | None:
        if not all(self._numbering.identified[supply].by_place for supply in self._supplies):
            return None
        partners = samples.copy()
        for supply in self._supplies:
            numbers = self._numbering.numbers[supply]
            differ = (tags[:, SUPPLY] == supply) & (tags[:, PARTNER_PLACE] != tags[:, PLACE])
            partners[differ] = numbers[tags[differ, PARTNER_PLACE] % len(numbers)]
        return partners


def _facts(recording: Recording, numbering: JobNumbering, graphs: Facts | None) -> Facts:
    trained = [name for name, each in recording.streams.items() if each.read.reader.role is Role.TRAINS]
    supplies = [supply for name in trained[:1] for supply in numbering.supplies_of(name)]
    if graphs and numbering.is_the_graphs:
        facts = graphs
    else:
        facts = Facts(numbering.size, shuffled=graphs.shuffled if graphs else None)
    if facts.labels is None:
        facts = _with_measured_labels(facts, recording, numbering)
    if not all(numbering.identified[supply].ordered for supply in supplies):
        return replace(facts, ordered=False, shuffled=None)
    if facts.shuffled is None and supplies:
        return replace(facts, shuffled=_shuffled(facts, recording, numbering, trained[0], supplies))
    return facts


def _with_measured_labels(facts: Facts, recording: Recording, numbering: JobNumbering) -> Facts:
    """Labels that one stream lacks would look like classes that it never draws."""
    stored = {k: each.labels for k, each in recording.stored.items() if each.labels is not None}
    placed = [(numbering.numbers[k], labels) for k, labels in stored.items() if k in numbering.numbers]
    for (name, epoch), draws in numbering.runs.items():
        needs_labels = recording.streams[name].read.reader.role in (Role.TRAINS, Role.EVALUATES)
        if draws.labels is not None and needs_labels:
            placed.append((numbering.samples[name, epoch], draws.labels))
        elif needs_labels and not set(np.unique(draws.tags[:, SUPPLY]).tolist()) <= set(stored):
            return facts
    return with_labels(facts, placed)


def _shuffled(
    facts: Facts, recording: Recording, numbering: JobNumbering, stream: str, supplies: Sequence[int]
) -> bool | None:
    stored = [recording.stored[supply] for supply in supplies if supply in recording.stored]
    samples = np.concatenate([numbering.numbers[supply] for supply in supplies])
    if len(stored) == len(supplies) and all(each.excerpts is not None for each in stored):
        return is_stored_shuffled(facts, samples, np.concatenate([each.excerpts for each in stored]))
    run = (stream, SINGLE_READ) if (stream, SINGLE_READ) in numbering.runs else (stream, 0)
    drawn, firsts = np.unique(numbering.samples[run], return_index=True)
    excerpts = numbering.runs[run].excerpts
    if 2 * len(drawn) < len(samples):  # a stretch of sorted data may look mixed
        return None
    return is_stored_shuffled(facts, drawn, None if excerpts is None else excerpts[firsts])
