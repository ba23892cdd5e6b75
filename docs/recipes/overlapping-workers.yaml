description: Each worker shuffles the files its own way before it takes its shard.
source: {size: 200, files: 20}
workers: 4
ops:
  - list_files
  - shard
  - interleave: 2
  - shuffle: 25
  - batch: 5
