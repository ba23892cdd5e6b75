description: Shuffling the batches after a full shuffle of the samples adds nothing and does no harm.
source: {size: 100}
ops:
  - shuffle: 100%
  - map
  - batch: 10
  - shuffle: 50%
  - repeat: 2
  - prefetch
