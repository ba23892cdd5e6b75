description: With a buffer of a quarter of the data, the stored order shows through.
source: {size: 100}
ops:
  - map
  - shuffle: 25%
  - repeat: 2
  - batch: 10
  - prefetch
