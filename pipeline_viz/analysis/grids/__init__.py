"""Draws counted into bins of samples × steps, for the figures."""
