"""The arguments and options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Engine(StrEnum):
    auto = "auto"
    tensorflow = "tensorflow"
    replay = "replay"


class Format(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


class Theme(StrEnum):
    light = "light"
    dark = "dark"


class Severity(StrEnum):
    note = "note"
    warning = "warning"
    error = "error"


def whole_number(text: str | int) -> int:
    """As in a recipe: 10000, 10_000 or 1e4."""
    from pipeline_viz.recipe.values import whole

    try:
        return whole(text, -(2**63))
    except ValueError as error:
        raise typer.BadParameter(f"it {error}") from None


def _recipe_names(incomplete: str) -> list[str]:
    from pipeline_viz.recipe.library import available

    folder = Path(incomplete).parent if not incomplete.endswith("/") else Path(incomplete)
    paths = [f"{path}/" if path.is_dir() else str(path) for path in folder.glob("[!.]*")]
    return [name for name in (*available(), *paths) if name.startswith(incomplete)]


def number(help: str) -> Any:
    return typer.Option(parser=whole_number, metavar="N", help=help, show_default=False)


def recipe_argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, autocompletion=_recipe_names, show_default=False)


def examples(*commands: str) -> str:
    return "Examples:\n\n\b\n" + "\n".join(f"  pipeline-viz {command}" for command in commands)


Recipe = Annotated[str, recipe_argument("RECIPE", "A path, or a name from ./recipes/ or the bundled ones.")]
Recipes = Annotated[
    list[str], recipe_argument("RECIPE", "Names, paths, or logs of draws (.csv, .jsonl, .npy).")
]
OptionalRecipes = Annotated[
    list[str] | None, recipe_argument("RECIPE", "Names, paths or logs. Default: ours.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]
Size = Annotated[int | None, number("The number of samples, in place of the recipe's.")]
BatchSize = Annotated[int | None, number("The batch size, in place of the recipe's.")]
Repeat = Annotated[int | None, number("The count of each repeat op, in place of the recipe's.")]
Trials = Annotated[int | None, number("How many independent runs.")]
Seed = Annotated[int, number("Stands in for the entropy of unseeded ops. Default: 0.")]
EngineChoice = Annotated[Engine, typer.Option(case_sensitive=False, help="Both engines give the same draws.")]
Device = Annotated[str, typer.Option(metavar="[auto|cpu|gpu]", help="Where TensorFlow delivers the batches.")]
FormatChoice = Annotated[Format, typer.Option(case_sensitive=False, help="The figures' file format.")]
ThemeChoice = Annotated[Theme, typer.Option(case_sensitive=False, help="The figures' colours.")]
Samples = Annotated[str | None, typer.Option(metavar="A:B", help="Zoom in on samples A to B−1.")]
Steps = Annotated[str | None, typer.Option(metavar="A:B", help="Zoom in on steps A to B−1.")]
Json = Annotated[bool, typer.Option("--json", help="Print one line of JSON for each result.")]


def run_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """Of a command's arguments, those that say how to run a recipe."""
    numbers = {name: arguments[name] for name in ("size", "batch_size", "repeat", "trials", "seed")}
    return numbers | {"engine": arguments["engine"].value, "device": arguments["device"].lower()}
