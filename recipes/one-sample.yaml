description: Taking one sample from a buffer of 1,000 in each epoch only ever reaches the first 1,000.
source: {size: 10000}
ops:
  - shuffle: 1000
  - take: 1
loop: {epochs: 1000}
