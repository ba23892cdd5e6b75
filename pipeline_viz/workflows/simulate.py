"""Which engine draws a plan."""

from pipeline_viz.engines.replay.refusals import refusal
from pipeline_viz.engines.simulation import SMALL_JOB_DRAWS, Engine, Simulation
from pipeline_viz.plan.graph import Plan
from pipeline_viz.plan.work import work_of
from pipeline_viz.traces import Trace
from pipeline_viz.workflows.options import Options
from pipeline_viz.workflows.subjects import Subject


def fastest_engine(plan: Plan) -> Engine:
    return "tensorflow" if refusal(plan) else "replay"


def simulate(plan: Plan, options: Options, trials: int, *, prefer_tensorflow: bool) -> Simulation:
    """With `prefer_tensorflow`, ``auto`` means TensorFlow itself as long as the job is small."""
    small = plan.likely_draws * trials <= SMALL_JOB_DRAWS and work_of(plan) * trials <= 10 * SMALL_JOB_DRAWS
    wanted = options.device not in ("auto", "cpu") or (prefer_tensorflow and small)
    engine: Engine = "replay"
    if options.engine == "tensorflow" or (options.engine == "auto" and (wanted or refusal(plan))):
        engine = "tensorflow"
    return Simulation(plan, engine, options.device, options.seed, trials)


def trace_of(subject: Subject, options: Options) -> Trace:
    if subject.recorded is not None:
        return subject.recorded
    return simulate(subject.replayable("trace"), options, options.trials or 1, prefer_tensorflow=True)
