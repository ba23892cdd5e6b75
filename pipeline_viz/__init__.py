"""See, measure and fix the order in which a tf.data pipeline feeds a model.

The names in `__all__` are the whole public API. They load on first use, so that importing is free.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline_viz.api import *  # noqa: F403

__version__ = "0.1.0"
__all__ = [  # noqa: F405
    "Comparison",
    "Draws",
    "Finding",
    "Fix",
    "InputError",
    "Metric",
    "Recipe",
    "Result",
    "SweepResult",
    "assert_sound",
    "check",
    "compare",
    "from_dataset",
    "from_iterable",
    "from_yaml",
    "load",
    "report",
    "run",
    "sweep",
    "trace",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipeline_viz import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
