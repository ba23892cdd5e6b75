"""The commands, with their examples. Each imports what it needs when it runs."""

from typing import Annotated

import typer

from pipeline_viz import __version__
from pipeline_viz.cli import checking, documents, importing, pictures, recipes
from pipeline_viz.cli.parameters import Command, examples

app = typer.Typer(
    help="See, measure and fix the order in which a tf.data pipeline feeds a model.",
    epilog=examples("run case3", "compare case2 case5", "check train.py", "sweep case3 --size 50000"),
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"pipeline-viz {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


for name, command, shown in (
    ("list", recipes.list_recipes, ["list"]),
    (
        "show",
        recipes.show,
        ["show case3 > mine.yaml", "show case3 --python", "show outputs/case3_footprint.png"],
    ),
    ("run", pictures.run, ["run case3", "run case3 --size 50000 --batch-size 128", "run case5 --steps 0:5"]),
    ("compare", pictures.compare, ["compare case2 case5", "compare ours case2 --theme dark --format svg"]),
    ("trace", recipes.trace, ["trace case3 > draws.csv", "trace case3 --trials 4 --engine replay"]),
    (
        "check",
        checking.check,
        [
            "check case3",
            "check recipes/ --fail-on error",
            "check mine.yaml --fix",
            "check train.py -- --epochs 5",
        ],
    ),
    ("explain", documents.explain, ["explain", "explain weak-shuffle"]),
    ("sweep", pictures.sweep, ["sweep case3", "sweep imagenet --sample-bytes 150KB --memory 4GB"]),
    ("import", importing.import_dataset, ["import train.py:make_dataset --epochs 10 > mine.yaml"]),
    ("docs", documents.docs, ["docs README.md", "docs README.md docs/ --check"]),
    ("report", pictures.report, ["report case2 case3 case7"]),
    ("schema", recipes.schema, ["schema > recipe.schema.json"]),
):
    app.command(name, cls=Command, epilog=examples(*shown))(command)
