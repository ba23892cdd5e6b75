"""Only draws shuffle → repeat → batch, with no map, and prints the seconds that took after start-up.

python benchmarks/drain.py tensorflow|replay SIZE BUFFER EPOCHS
"""

import sys
import time

BATCH = 256


def tensorflow(size: int, buffer: int, epochs: int) -> float:
    import tensorflow as tf

    pipeline = (
        tf.data.Dataset.range(size).shuffle(buffer, seed=1).repeat(epochs).batch(BATCH, drop_remainder=True)
    )
    began = time.perf_counter()
    draws = sum(bulk.numpy().size for bulk in pipeline.batch(1024))
    assert draws == size * epochs // BATCH * BATCH
    return time.perf_counter() - began


def replay(size: int, buffer: int, epochs: int) -> float:
    import pipeline_viz as pv
    from pipeline_viz.engines.simulation import Simulation
    from pipeline_viz.workflows.prepare import plan_of

    ops = f"shuffle: {{buffer_size: {buffer}, seed: 1}}, repeat: {epochs}, batch: {BATCH}"
    simulation = Simulation(plan_of(pv.from_yaml(f"source: {{size: {size}}}\nops: [{ops}]")), "replay")
    next(simulation.events(0))  # loads the compiled kernels
    began = time.perf_counter()
    draws = sum(len(getattr(event, "samples", ())) for event in simulation.events(0))
    assert draws == size * epochs
    return time.perf_counter() - began


if __name__ == "__main__":
    print({"tensorflow": tensorflow, "replay": replay}[sys.argv[1]](*map(int, sys.argv[2:])))
