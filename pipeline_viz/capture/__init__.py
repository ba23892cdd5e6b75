"""Ways in for pipelines that exist already: live datasets, iterables and logs."""
