"""An estimate of the memory that drawing a job takes, and what the machine has."""

import contextlib
import math
import os

from pipeline_viz import model as m
from pipeline_viz.plan.graph import Node, Plan

_PROCESS_BYTES = 300_000_000
_ANALYSIS_BYTES = 40  # for each sample and stream, with figures and the search for a fix
_TRIAL_BYTES = 2  # and for each trial
_GRID_BYTES = 2_600_000  # for each stream


def check_memory(plan: Plan, trials: int, bytes_per_element: int, bytes_per_draw: int) -> None:
    """Refuse a job whose buffers, at an engine's prices, cannot fit in this machine's memory."""
    needs = {
        node: _held(node) * plan.workers * (bytes_per_element + bytes_per_draw * node.extent.batch_size)
        for node in plan.nodes
    }
    tallies = len(plan.streams) * (plan.facts.size * (_ANALYSIS_BYTES + _TRIAL_BYTES * trials) + _GRID_BYTES)
    total, available = sum(needs.values()) + tallies + _PROCESS_BYTES, machine_memory()
    if total > available:
        hungriest = max(needs, key=lambda node: needs[node])
        cause = f"this needs about {total / 1e9:,.1f} GB of memory, and there are {available / 1e9:.1f} GB"
        raise plan.error(cause, hungriest if needs[hungriest] > tallies else plan.nodes[0])


def machine_memory() -> float:
    available = math.inf
    with contextlib.suppress(ImportError, AttributeError, ValueError):  # Windows does not tell
        import resource

        available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if (allowed := resource.getrlimit(resource.RLIMIT_AS)[0]) > 0:
            available = min(available, allowed)
    return available


def _held(node: Node) -> float:
    """Elements that the op keeps in memory."""
    if isinstance(node.op, m.Shuffle | m.Prefetch):
        return max(0, min(node.amount, node.extent.likely))
    if isinstance(node.op, m.Batch):
        return 1
    return node.extent.likely if isinstance(node.op, m.Cache) else 0
