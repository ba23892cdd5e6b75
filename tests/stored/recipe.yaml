description: Every key and op of the first release.
source: {size: 48, classes: [30, 18], files: 4}
workers: 2
global_seed: 3 + worker
ops:
  - list_files: {shuffle: false, seed: 5}
  - interleave: {cycle_length: 2, block_length: 3, ops: [shuffle: {buffer_size: 4, seed: 6}]}
  - map: {random: false, num_parallel_calls: 2, deterministic: true}
  - cache
streams:
  train:
    - take: 75%
    - shard
    - sample_from_datasets:
        datasets: {a: [filter: {classes: [0]}], b: [filter: {keep: 0.5}]}
        weights: [0.7, 0.3]
        stop_on_empty_dataset: false
    - shuffle: {buffer_size: 8, seed: 7 + worker + epoch, reshuffle_each_iteration: true}
    - repeat: 2
    - batch: {batch_size: 4, drop_remainder: true}
    - prefetch: autotune
  val:
    - skip: 75%
    - zip: {image: [], label: []}
    - batch: 5
    - unbatch
    - concatenate: {a: [take: 2], b: [skip: 2]}
    - batch: 6
loop: {epochs: 2, steps_per_epoch: 3, iterator: rebuild}
ignore: [weak-shuffle]
