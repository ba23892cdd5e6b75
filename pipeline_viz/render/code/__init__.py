"""Recipes as tf.data code."""
