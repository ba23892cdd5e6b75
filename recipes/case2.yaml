description: A full buffer before the repeat gives a fresh permutation on every pass.
source: {size: 100}
ops:
  - map
  - shuffle: 100%
  - repeat: 2
  - batch: 10
  - prefetch
