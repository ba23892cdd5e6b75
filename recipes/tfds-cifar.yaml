description: A TensorFlow Datasets style loader for CIFAR-10, with four shuffled files and a buffer of 1,000.
source: {size: 50000, files: 4}
ops:
  - list_files
  - interleave: {cycle_length: 16, block_length: 16}
  - map: {random: true}
  - shuffle: 1000
  - repeat
  - batch: {batch_size: 128, drop_remainder: true}
  - prefetch
