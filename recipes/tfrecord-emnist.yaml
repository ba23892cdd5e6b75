description: EMNIST digits written to a TFRecord file class by class, which a buffer of 10,000 cannot mix.
source: {size: 240000, classes: 10}
ops:
  - map
  - shuffle: 10000
  - batch: 128
  - prefetch
loop: {epochs: 2}
