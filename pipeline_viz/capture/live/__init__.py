"""Reads the recipe off live tf.data datasets, without iterating them.

`objects` and `graphs` turn datasets into `nodes`. `parts` finds the data under them, and `layout` numbers
it as one source. `steps` turns nodes into ops, `chains` nests them, and `reading` writes the recipe.
TensorFlow is imported only when one of the two functions here is called.
"""

from typing import Any

from pipeline_viz.capture.live.options import Labels, Options, Size, name_streams
from pipeline_viz.recipe.model import Recipe

__all__ = ["from_dataset", "import_recipe"]


def from_dataset(
    dataset: Any = None,
    /,
    *,
    size: Size = None,
    labels: Labels = None,
    epochs: int = 1,
    steps_per_epoch: int | None = None,
    iterator: str = "fresh",
    name: str = "dataset",
    **streams: Any,
) -> Recipe:
    """The recipe of a dataset, or of several, as in ``from_dataset(train=…, val=…, epochs=3)``.

    `size` is the number of samples, where the source does not tell. `labels` has a label for each sample
    in stored order, names the feature that holds it, or is False for none. Either may be a dict by stream.
    `epochs`, `steps_per_epoch` and `iterator` describe the loop that reads the datasets.
    """
    options = Options.checked(size, labels, epochs, steps_per_epoch, iterator, name)
    named = name_streams(dataset, streams)
    from pipeline_viz.capture.live.reading import read_recipe

    return read_recipe(named, options)


def import_recipe(
    target: str,
    *,
    size: Size = None,
    labels: Labels = None,
    epochs: int = 1,
    steps_per_epoch: int | None = None,
    iterator: str = "fresh",
    name: str | None = None,
) -> Recipe:
    """Run the user's file and read the dataset, or function that returns datasets, at ``FILE.py:NAME``."""
    from pipeline_viz.capture.live.user_code import load, split_target

    path, attribute = split_target(target)
    options = Options.checked(size, labels, epochs, steps_per_epoch, iterator, name or attribute)
    with load(path, attribute) as (datasets, home):
        named = name_streams(datasets, {})
        from pipeline_viz.capture.live.reading import read_recipe

        return read_recipe(named, options, saved_in=home)
