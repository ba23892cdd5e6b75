"""The baseline: case3 as people plot it without this tool, with TensorFlow and two seaborn heatmaps.

python benchmarks/by_hand.py SIZE BATCH_SIZE FOLDER
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import seaborn
import tensorflow as tf


def footprint(size: int, batch_size: int) -> np.ndarray:
    pairs = tf.data.Dataset.from_tensor_slices((np.arange(size), np.arange(size)))
    pipeline = pairs.map(lambda x, y: (x * 1, y * 1)).shuffle(size // 2).repeat(2).batch(batch_size)
    batches = [images for images, _ in pipeline.prefetch(tf.data.AUTOTUNE).as_numpy_iterator()]
    matrix = np.zeros((size, len(batches)))
    for step, batch in enumerate(batches):
        matrix[batch, step] = 1
    return matrix


if __name__ == "__main__":
    plt.switch_backend("agg")
    (left, footprints), (right, totals) = (plt.subplots(2, 2, figsize=(8, 8)) for _ in range(2))
    for one, other in zip(footprints.flat, totals.flat, strict=True):
        trial = footprint(int(sys.argv[1]), int(sys.argv[2]))
        seaborn.heatmap(trial, ax=one)
        seaborn.heatmap(np.cumsum(trial, axis=1), ax=other)
    for name, figure in (("footprint", left), ("cumulative", right)):
        figure.tight_layout()
        figure.savefig(f"{sys.argv[3]}/{name}.png")
