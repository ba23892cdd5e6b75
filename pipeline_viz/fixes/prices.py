"""What a pipeline's shuffle buffers and caches hold, in samples and in bytes."""

import math
from dataclasses import dataclass

from pipeline_viz import model as m
from pipeline_viz.plan.graph import Node, Plan

_ID_BYTES = 100  # an index or a path, with TensorFlow's own overhead for an element
OPEN_FILE_BYTES = 256 * 1024  # TFRecordDataset's default read buffer


@dataclass(frozen=True)
class Held:
    samples: int
    sample_bytes: int | None  # None where the size of a sample is not known

    @property
    def size(self) -> int:
        return self.samples * (self.sample_bytes or 0)


def held_by(plan: Plan, kind: type[m.Shuffle | m.Cache], sample_bytes: int | None) -> dict[int, Held]:
    """By op id, for one worker."""
    return {
        node.provenance.id: Held(_samples(node), _sample_bytes(node, plan, sample_bytes))
        for node in plan.all_nodes(kind)
        if not node.extent.files
    }


def open_files(plan: Plan) -> int:
    nodes = plan.all_nodes(m.Interleave)
    return sum(
        int(min(n.op.cycle_length, n.input.extent.likely)) for n in nodes if isinstance(n.op, m.Interleave)
    )


def _samples(node: Node) -> int:
    elements = min(node.amount, node.extent.likely) if isinstance(node.op, m.Shuffle) else node.extent.likely
    return math.ceil(elements * node.extent.batch_size)


def _sample_bytes(node: Node, plan: Plan, given: int | None) -> int | None:
    """`given` is for a sample as the model gets it. What a map has yet to read from disk is only an id."""
    told = [each.provenance.sample_bytes for each in node.lineage]
    if plan.recipe.origin.is_python and (given is None or not node.upstream(m.Map, m.Interleave)):
        changed = [
            at for at, each in enumerate(node.lineage) if isinstance(each.op, m.Map | m.Interleave | m.Opaque)
        ]
        since = told[changed[-1] :] if changed else [plan.pipeline.sample_bytes, *told]
        return next(filter(None, reversed(since)), given)
    mapped_later = any(node in each.lineage for each in plan.all_nodes(m.Map))
    return _ID_BYTES if given and mapped_later and not node.upstream(m.Map, m.Interleave) else given
