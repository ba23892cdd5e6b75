description: Shuffle, batch, then repeat, so that every pass is a fresh permutation and no batch spans two.
source: {size: 100}
ops:
  - shuffle: 100%
  - map
  - batch: 10
  - repeat: 2
  - prefetch
