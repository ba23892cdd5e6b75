"""TensorFlow's exact order, reproduced on chunks of indices without importing it."""
