"""A recipe and its source facts, resolved into the graph that engines run."""
