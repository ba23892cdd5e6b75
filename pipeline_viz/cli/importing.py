"""The command that reads a recipe off the user's code."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline_viz.cli import output
from pipeline_viz.cli import parameters as p
from pipeline_viz.support.errors import InputError


def import_dataset(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            metavar="SCRIPT|FILE.py:NAME",
            help="A training script or notebook; or a dataset, or a function that returns one or several.",
        ),
    ],
    size: Annotated[int | None, p.number("The number of samples, where the dataset does not tell.")] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="NAME", help="The feature that holds the labels.")
    ] = None,
    epochs: Annotated[int | None, p.number("The epochs of your loop. Default: 1.")] = None,
    steps_per_epoch: Annotated[int | None, p.number("The training steps in each epoch.")] = None,
    iterator: Annotated[
        str | None,
        typer.Option(metavar="[fresh|continue|rebuild|keras]", help="How your loop gets its iterator."),
    ] = None,
    workers: Annotated[int | None, p.number("The workers of a script's distribution strategy.")] = None,
    budget: p.Budget = 30,
    allow_writes: p.AllowWrites = False,
) -> None:
    """Print the recipe of a tf.data pipeline in your code.

    This runs your code, so give it only code that you trust. A script is watched as `check` does it, and what
    follows -- goes to it. FILE.py:NAME is run as it is, with no guard.
    """
    from pipeline_viz.workflows.prepare import is_script

    told = {
        "size": size,
        "labels": labels,
        "epochs": epochs,
        "steps_per_epoch": steps_per_epoch,
        "iterator": iterator,
    }
    told = {name: value for name, value in told.items() if value is not None}
    if is_script(target):
        from pipeline_viz.workflows.options import Options
        from pipeline_viz.workflows.scripts import recipes_of_script

        if told:
            flag = next(iter(told)).replace("_", "-")
            raise InputError(f"--{flag} is for FILE.py:NAME; a script tells it itself", target)
        arguments = p.run_options(context)["arguments"]
        options = Options(workers=workers, budget=budget, allow_writes=allow_writes, arguments=arguments)
        recipes = recipes_of_script(Path(target), options)
    else:
        from pipeline_viz.engines.tensorflow.startup import choose_device
        from pipeline_viz.live import import_recipe
        from pipeline_viz.live.user_code import split_target

        split_target(target)  # a typo should not wait for TensorFlow
        choose_device("auto")
        recipes = [import_recipe(target, **told)]  # type: ignore[arg-type]
    sys.stdout.write("---\n".join(recipe.text for recipe in recipes))
    for note in dict.fromkeys(note for recipe in recipes for note in recipe.origin.notes):
        output.remark(f"note: {note}")
