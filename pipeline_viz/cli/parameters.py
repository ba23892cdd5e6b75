"""The arguments and options that commands share."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from pipeline_viz.support.errors import InputError

_SCRIPT_ARGUMENTS = "pipeline_viz.script_arguments"


class Engine(StrEnum):
    auto = "auto"
    tensorflow = "tensorflow"
    replay = "replay"


class Severity(StrEnum):
    note = "note"
    warning = "warning"
    error = "error"


def whole_number(text: str | int) -> int:
    """As in a recipe: 10000, 10_000 or 1e4."""
    from pipeline_viz.model.values import whole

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
Samples = Annotated[str | None, typer.Option(metavar="A:B", help="Zoom in on samples A to B−1.")]
Steps = Annotated[str | None, typer.Option(metavar="A:B", help="Zoom in on steps A to B−1.")]
Budget = Annotated[float, typer.Option(metavar="SECONDS", help="For reading a script's real data.")]
AllowWrites = Annotated[bool, typer.Option("--allow-writes", help="Let a script change your files.")]
Json = Annotated[bool, typer.Option("--json", help="Print one line of JSON for each result.")]


def run_options(
    context: typer.Context,
    size: Size = None,
    batch_size: BatchSize = None,
    repeat: Repeat = None,
    trials: Trials = None,
    seed: Seed = 0,
    engine: EngineChoice = Engine.auto,
    device: Device = "auto",
    workers: Annotated[
        int | None, number("The workers of a script's distribution strategy, or of a recipe.")
    ] = None,
    budget: Budget = 30,
    allow_writes: AllowWrites = False,
    memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="What shuffle buffers may take, such as 4GB.")
    ] = None,
    sample_bytes: Annotated[
        str | None, typer.Option(metavar="SIZE", help="One sample's size in a buffer, such as 150KB.")
    ] = None,
    shuffled: Annotated[
        bool, typer.Option("--shuffled", help="The data is stored in random order, so a small buffer may do.")
    ] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Leave this rule out. May be given several times."),
    ] = None,
) -> dict[str, Any]:
    """How to run a recipe or a script, as the API's keywords."""
    return {
        "size": size,
        "batch_size": batch_size,
        "repeat": repeat,
        "trials": trials,
        "seed": seed,
        "engine": engine.value,
        "device": device.lower(),
        "workers": workers,
        "budget": budget,
        "allow_writes": allow_writes,
        "memory": memory,
        "sample_bytes": sample_bytes,
        "shuffled": shuffled,
        "ignore": tuple(ignore or ()),
        "arguments": context.meta.get(_SCRIPT_ARGUMENTS, ()),
    }


def sharing(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the options of each group, and passes it what the group makes of them."""
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_groups(**given: Any) -> None:
            made = {
                name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in members.items()
            }
            command(**given, **made)

        flat = [
            each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for each in members.get(name, {name: own}).values()
        ]
        with_groups.__annotations__ = {each.name: each.annotation for each in flat}
        with_groups.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        return with_groups

    return decorate


class Command(TyperCommand):
    """What follows a script's name and ``--`` is the script's own."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else 0
        if any(each.lower().endswith((".py", ".ipynb")) for each in args[:end]):
            args, ctx.meta[_SCRIPT_ARGUMENTS] = args[:end], tuple(args[end + 1 :])
        return super().parse_args(ctx, args)


def expanded(argument: str, suffixes: Sequence[str]) -> Iterator[str]:
    """A folder stands for the files below it, but not those in hidden folders."""
    folder = Path(argument)
    if not argument or not folder.is_dir():
        yield argument
        return
    found = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() in suffixes and path.is_file()]
    found = [
        path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError(f"this folder holds no {' or '.join(suffixes)} file", folder)
    yield from map(str, found)
