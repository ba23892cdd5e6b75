"""Whole processes beside their baselines, both sides in one run.

python benchmarks/speed.py [small] [large] [scaling]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TOOL = ("-m", "pipeline_viz")
IMAGENET, EPOCHS = 1_281_167, 90


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def once(*arguments: object) -> Cost:
    began = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as job:
        output = job.stdout.read()
        _, status, usage = os.wait4(job.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, "check" in command) or not (
        output or "by_hand" in command[1]
    ):
        raise SystemExit(f"failed: {command}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024, output)


def medians(jobs: list[tuple[object, ...]], rounds: int) -> list[Cost]:
    """In turn, so that a busy moment slows all alike. The first round only warms the caches."""
    costs = [[once(*job) for job in jobs] for _ in range(rounds + 1)][1:]
    return [
        Cost(statistics.median(c.seconds for c in own), statistics.median(c.megabytes for c in own), "")
        for own in zip(*costs, strict=True)
    ]


def row(job: str, ours: object, baseline: object, ratio: float, target: str) -> None:
    print(f"| {job} | {ours} | {baseline} | {ratio:.3g}× | {target} |", flush=True)


def small() -> None:
    jobs = {"run case3 --engine tensorflow": 0.8, "run case3 --engine replay": 0.35, "check case3": 0.1}
    baseline, *costs = medians(
        [(HERE / "by_hand.py", 100, 10, "."), *((*TOOL, *job.split()) for job in jobs)], 5
    )
    for (job, target), cost in zip(jobs.items(), costs, strict=True):
        row(f"`{job}`", cost, baseline, cost.seconds / baseline.seconds, f"≤ {target}×")
    job = "run case3 --engine tensorflow --size 10000 --batch-size 100"
    baseline, cost = medians([(HERE / "by_hand.py", 10_000, 100, "."), (*TOOL, *job.split())], 3)
    row(f"`{job}`", cost, baseline, cost.seconds / baseline.seconds, "≤ 0.4×")
    row("its memory", "", "", cost.megabytes / baseline.megabytes, "≤ 0.5×")


def whole_run(size: int, epochs: int) -> Cost:
    Path("job.yaml").write_text(
        f"source: {{size: {size}}}\nops: [shuffle: 100%, repeat: {epochs}, batch: 256]"
    )
    return once(*TOOL, "run", "job.yaml", "--trials", 1)


def large() -> None:
    for buffer, epochs in ((10_000, 20), (IMAGENET, EPOCHS)):
        real, replayed = (
            once(HERE / "drain.py", e, IMAGENET, buffer, epochs) for e in ("tensorflow", "replay")
        )
        each = [float(cost.output) / IMAGENET / epochs * 1e9 for cost in (replayed, real)]
        row(
            f"a draw, buffer {buffer:,}",
            *(f"{ns:,.1f} ns" for ns in each),
            each[1] / each[0],
            "≥ 100× faster",
        )
    whole_run(IMAGENET, 2)  # compiles the kernels
    cost = whole_run(IMAGENET, EPOCHS)
    drained = float(real.output)
    row(
        "all of `run`, 90 epochs",
        cost,
        f"{drained:.0f} s",
        drained / cost.seconds,
        "≥ 10× faster, under 1 GB",
    )


def scaling() -> None:
    whole_run(IMAGENET, 2)
    usual = whole_run(IMAGENET, EPOCHS)
    for name, size, epochs, target in (
        ("epochs", IMAGENET, 10 * EPOCHS, 11),
        ("samples", 10 * IMAGENET, EPOCHS, 15),
    ):
        cost = whole_run(size, epochs)
        row(f"the same at 10× the {name}", cost, usual, cost.seconds / usual.seconds, f"≤ {target}×")
    print(f"| 100 million samples, 2 epochs | {whole_run(10**8, 2)} | | | completes |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, large, scaling)}
    print("| job | ours | baseline | ratio | target |\n| --- | --: | --: | --: | --- |")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()
