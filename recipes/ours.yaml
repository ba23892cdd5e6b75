description: Repeating before shuffling blurs the passes, so some samples come twice before others come once.
source: {size: 100}
ops:
  - map
  - prefetch
  - repeat: 2
  - shuffle: 100%
  - batch: 10
