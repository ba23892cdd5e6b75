description: A buffer of half the data, shuffled before repeating.
source: {size: 100}
ops:
  - map
  - shuffle: 50%
  - repeat: 2
  - batch: 10
  - prefetch
