description: The CIFAR loader's ops over one file of Tiny ImageNet, stored sorted in 200 classes.
source: {size: 100000, classes: 200, files: 1}
ops:
  - list_files
  - interleave: {cycle_length: 16, block_length: 16}
  - map: {random: true}
  - shuffle: 1000
  - repeat
  - batch: {batch_size: 128, drop_remainder: true}
  - prefetch
