description: With a buffer of a fifth of the data, each pass is nearly a walk from first to last.
source: {size: 100}
ops:
  - map
  - shuffle: 20%
  - repeat: 2
  - batch: 10
  - prefetch
