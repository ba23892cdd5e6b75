"""A trace, reduced to grids, metrics and the evidence that rules need."""
