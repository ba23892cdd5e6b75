"""All that is known about a dataset's samples."""

from dataclasses import dataclass
from functools import cached_property

from pipeline_viz.support.arrays import Bools, Ints, count_values


@dataclass(frozen=True, eq=False)
class Facts:
    """Samples are numbered 0 … size−1 in stored order."""

    size: int
    labels: Ints | None = None  # each sample's index into `class_names`, in a small unsigned type
    class_names: tuple[str, ...] = ()
    file_starts: Ints | None = None  # int64; file k holds file_starts[k] … file_starts[k+1]−1
    notes: tuple[str, ...] = ()  # choices made on the user's behalf
    shuffled: bool | None = None  # whether the stored order is already random, if that is known
    groups: Ints | None = None  # for each sample, the patient or video that it belongs to
    window: int | None = None  # each sample is this many points of a series
    starts: Ints | None = None  # each window's first point; without them, sample i starts at point i
    ordered: bool = True  # False where the stored order is not known, and the numbers are arbitrary

    @property
    def files(self) -> int:
        return 0 if self.file_starts is None else len(self.file_starts) - 1

    def class_counts(self, samples: Ints | Bools | None = None) -> Ints:
        """How many of these samples, or of all, each class has."""
        assert self.labels is not None
        return self._class_sizes if samples is None else self._counted(self.labels[samples])

    @cached_property
    def _class_sizes(self) -> Ints:
        assert self.labels is not None
        sizes = self._counted(self.labels)
        sizes.flags.writeable = False  # every caller gets this one array
        return sizes

    def _counted(self, labels: Ints) -> Ints:
        return count_values(labels, len(self.class_names) + 1)[:-1]  # the spare place takes unknown labels
