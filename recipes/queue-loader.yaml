description: A hand-written loader with a full permutation each epoch, a short last batch and a prefetch queue.
source: {size: 50000}
ops:
  - shuffle: 100%
  - batch: 128
  - prefetch: 4
loop: {epochs: 3}
