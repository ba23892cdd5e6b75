"""Real tf.data, run over (image, label) index pairs."""
