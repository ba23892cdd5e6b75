"""The commands that print recipes and draws."""

import json as json_module
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline_viz.cli import output
from pipeline_viz.cli import parameters as p
from pipeline_viz.support.errors import InputError
from pipeline_viz.support.text import one_line


def list_recipes(json: p.Json = False) -> None:
    """List the recipes in ./recipes/ and the bundled ones."""
    from pipeline_viz.recipe import library
    from pipeline_viz.recipe.describe import describe_chain

    names = library.available()
    width = max(map(len, names))
    for name in names:
        try:
            pipeline = library.load(name).pipeline
        except InputError as error:  # one broken file should not hide the others
            output.complain(error)
            continue
        chains = {
            stream: describe_chain((*pipeline.ops, *ops), pipeline.source.size)
            for stream, ops in pipeline.streams.items()
        }
        if json:
            output.show_json(
                [{"format": 1, "recipe": name, "description": pipeline.description, "streams": chains}]
            )
            continue
        lines = [f"{stream}: {chain}" if len(chains) > 1 else chain for stream, chain in chains.items()]
        if pipeline.description:
            lines.append(pipeline.description)
        output.show(one_line(f"{'' if index else name:<{width}}  {line}") for index, line in enumerate(lines))


def show(
    recipe: p.Recipe,
    python: Annotated[bool, typer.Option("--python", help="Print runnable tf.data code.")] = False,
    size: p.Size = None,
    batch_size: p.BatchSize = None,
    repeat: p.Repeat = None,
) -> None:
    """Print a recipe as YAML or as tf.data code. A figure gives the recipe that it was made from."""
    from pipeline_viz.recipe import library
    from pipeline_viz.recipe.document import Origin
    from pipeline_viz.recipe.parse import parse
    from pipeline_viz.render.image import FORMATS
    from pipeline_viz.workflows import prepare
    from pipeline_viz.workflows.made_from import read_made_from
    from pipeline_viz.workflows.options import Options

    if Path(recipe).suffix.lower()[1:] in FORMATS:
        made_from = read_made_from(Path(recipe))
        recipes = [parse(text, Origin(name)) for name, text in made_from.recipes if text]
        if not recipes:
            raise InputError("this figure was made from recorded draws, not from a recipe", recipe)
        names = ", ".join(name for name, _ in made_from.recipes)
        output.remark(f"{names}: engine {made_from.engine}, seed {made_from.seed}")
    else:
        recipes = [library.load(recipe)]
    recipes = [prepare.overridden(each, Options(size, batch_size, repeat)) for each in recipes]
    for each in recipes:
        if each.pipeline.source.data is None:  # the data need not be at hand to show a recipe
            prepare.plan_of(each)
    texts = [prepare.python_script(each) if python else each.text for each in recipes]
    sys.stdout.write(("\n" if python else "---\n").join(text.rstrip("\r\n") + "\n" for text in texts))


@p.sharing(settings=p.run_options)
def trace(
    recipe: p.Recipe,
    *,
    settings: dict[str, Any],
    samples: p.Samples = None,
    steps: p.Steps = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """Print every draw as CSV: trial,worker,stream,epoch,step,sample."""
    from pipeline_viz.api.inputs import one_subject
    from pipeline_viz.workflows.draws import as_text
    from pipeline_viz.workflows.options import window
    from pipeline_viz.workflows.simulate import trace_of

    windows = window("samples", samples), window("steps", steps)
    draws = trace_of(*one_subject(recipe, settings))
    sys.stdout.writelines(as_text(draws, *windows, json))
    output.remark(f"{recipe}: {draws.engine} on {draws.device}, seed {settings['seed']}")
    for note in draws.notes:
        output.remark(f"note: {note}")


def schema() -> None:
    """Print the JSON Schema of a recipe, for completion in an editor."""
    from pipeline_viz.recipe.schema import recipe_schema
    from pipeline_viz.rules.catalogue import RULES

    typer.echo(json_module.dumps(recipe_schema(RULES), indent=1))
