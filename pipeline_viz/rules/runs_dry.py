import math

from pipeline_viz import model as m
from pipeline_viz.analysis.epochs import BranchSpan
from pipeline_viz.findings import Witness
from pipeline_viz.plan.graph import branch_shares
from pipeline_viz.rules.evidence import BEYOND_CHANCE, COUNT, ORDER, Stream, Unknown
from pipeline_viz.rules.rule import Answer, Gauge, Need, Rule, Verdict
from pipeline_viz.rules.wording import agreeing

_MATTERS = 0.1  # of the draws, made without a branch


def _draws_without_a_branch(stream: Stream) -> float:
    spans = stream.epochs.branch_spans
    return max(span.draws - min(span.last.values(), default=span.draws) for span in spans)


_SHORT_EPOCHS = Gauge("epochs that fall short", lambda s: max(trial.epochs.dry for trial in s.trials))
_WITHOUT_A_BRANCH = Gauge("draws after a branch's last", _draws_without_a_branch)


def _ends_early(span: BranchSpan, branch: int, share: float) -> bool:
    reached = span.last[branch] / span.draws
    # Weights in proportion to the sizes end the branches together, give or take this much.
    early = span.counts[branch] * (reached - 1 - math.log(reached)) > BEYOND_CHANCE
    missed = (span.draws - span.last[branch]) * share > BEYOND_CHANCE
    return reached < 1 - _MATTERS and early and missed


def _spent_branch(stream: Stream) -> Answer:
    """A branch of the last mix that ends too early for chance."""
    mixes = stream.nodes(m.Mix)
    if not mixes or not isinstance(op := mixes[-1].op, m.Mix) or stream.nodes(m.Concatenate):
        return None
    finite = {number: node for number, node in enumerate(mixes[-1].inputs) if not node.extent.endless}
    if finite and (
        unknown := stream.obstacle(COUNT, before=mixes[-1]) or stream.obstacle(ORDER, after=mixes[-1])
    ):
        return unknown
    shares, names = branch_shares(op), list(op.datasets)
    for span in reversed(stream.epochs.branch_spans):
        for branch in sorted(span.last, key=span.last.__getitem__):
            if branch in finite and _ends_early(span, branch, shares[branch]):
                message = (
                    f"The branch {names[branch]} ends after {span.last[branch]:,} of {span.draws:,} draws, "
                    "and the mix goes on without it."
                )
                numbers = {"branch": branch, "last": span.last[branch], "draws": span.draws}
                witness = Witness(epochs=(0,), numbers=numbers)
                site = mixes[-1].provenance
                return RULE.found(
                    stream, message, site, _WITHOUT_A_BRANCH, witness, explains=("weak-shuffle",)
                )
    return None


def _short_epoch(stream: Stream) -> Verdict | None:
    trial = stream.worst_trial(lambda each: each.epochs.dry)
    epochs, wanted = stream.trials[trial].epochs, stream.info.steps_per_epoch
    if (epoch := epochs.first_dry) is None:
        return None
    got = min(epoch.steps)
    numbers = {"got": got, "wanted": wanted or 0, "short_epochs": epochs.dry, "epochs": epochs.count}
    witness = Witness(trial, (epoch.number,), (epoch.steps.index(got),), numbers=numbers)
    if not epochs.draws:
        empty = [node for node in stream.nodes(m.BaseOp) if not node.extent.likely]
        site = stream.blame(empty[:1], stream.nodes(m.Trait.DROPS, m.Skip, m.Take, m.Batch))
        return RULE.found(stream, f"{stream.name} yields no data at all.", site, _SHORT_EPOCHS, witness)
    steps = f"{got:,} of its {wanted:,} steps" if wanted and wanted > 1 else "no data at all"
    message = f"The data ends before the loop does: epoch {epoch.number} gets {steps}"
    fall = agreeing(epochs.dry, "falls", "fall")
    message += f", and {epochs.dry:,} of {epochs.count:,} epochs {fall} short." if epochs.count > 1 else "."
    site = stream.steps_site if wanted else stream.site("loop", "iterator")
    # An evaluation that is only asked for too many steps still scores every sample once.
    harmless = not stream.trains and got > 0 and epochs.most_repeats.draws == epochs.most_repeats.distinct
    return RULE.found(stream, message, site, _SHORT_EPOCHS, witness, severity="note" if harmless else None)


def _doubt(stream: Stream, found: bool) -> Unknown | None:
    """Data that is too short stays so if an op drops some; data that lasts, if an op adds more."""
    if found:
        return stream.obstacle(COUNT & ~m.Trait.DROPS)
    asks_for_a_length = stream.info.steps_per_epoch is not None or not stream.info.restarts
    if stream.modelled and asks_for_a_length and not stream.node.extent.endless:
        return stream.obstacle(COUNT & ~m.Trait.MULTIPLIES)
    skips = stream.nodes(m.Skip)  # may leave nothing of what a filter has left
    return stream.obstacle(m.Trait.DROPS | m.Trait.REGROUPS, before=skips[-1]) if skips else None


def _detect(stream: Stream) -> Answer:
    verdict = _short_epoch(stream)
    return _doubt(stream, verdict is not None) or verdict or _spent_branch(stream)


RULE = Rule(
    "runs-dry",
    "warning",
    "The data, or one branch of a mix, ends before the loop does.",
    "An iterator that is kept across epochs ends with its data, and the later epochs train on nothing. "
    "Keras keeps one when it is given steps_per_epoch, so a count that was rounded down leaves every "
    "second epoch a single step. In a mix, a small branch that is not repeated ends early, and the rest of "
    "the epoch is drawn from the others whatever the weights say.",
    fixed="""\
source: {size: 300}
ops: [shuffle: 300, repeat, batch: 30]
loop: {epochs: 3, steps_per_epoch: 10, iterator: continue}
""",
    detect=_detect,
    needs=(Need.STEPS,),
    needs_ids=False,
    counts_steps=True,
    explains=("never-seen", "miscounted-eval", "blurred-epochs"),
)
