description: Moving prefetch to the end changes the speed, not the order, so the passes still blur.
source: {size: 100}
ops:
  - map
  - repeat: 2
  - shuffle: 100%
  - batch: 10
  - prefetch
