description: Batching before shuffling moves whole batches, whose members never change.
source: {size: 100}
ops:
  - map
  - batch: 10
  - shuffle: 50%
  - repeat: 2
  - prefetch
