"""The options that every command shares."""

import numbers
import re
from dataclasses import dataclass

from pipeline_viz.plan.limits import MAX_SIZE, MAX_TRIALS
from pipeline_viz.support.errors import InputError, unknown

ENGINES = ("auto", "tensorflow", "replay")
_BOUNDS = {
    "size": (1, MAX_SIZE),
    "batch_size": (1, MAX_SIZE),
    "repeat": (-1, 10**18),
    "trials": (1, MAX_TRIALS),
}
_OPEN_END = 2**62

Span = str | tuple[int, int] | range | None


@dataclass(frozen=True)
class Options:
    size: int | None = None
    batch_size: int | None = None
    repeat: int | None = None
    trials: int | None = None  # None leaves it to the command
    seed: int = 0
    engine: str = "auto"
    device: str = "auto"

    def __post_init__(self) -> None:
        for name, (least, most) in (_BOUNDS | {"seed": (-(2**64), 2**64)}).items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
                raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
            object.__setattr__(self, name, int(value))  # numpy's integers print, and so hash, differently
        if self.engine not in ENGINES:
            raise InputError(unknown("engine", self.engine, ENGINES))
        if not re.fullmatch(r"auto|[cg]pu(:\d+)?", self.device):
            raise InputError(unknown("device", self.device, ("auto", "cpu", "gpu")))


def window(name: str, value: Span) -> tuple[int, int] | None:
    """``A:B``, ``A:`` or ``:B`` as a half-open range."""
    if isinstance(value, range):
        return value.start, value.stop
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d{0,18}):(\d{0,18})", re.sub(r"[\s_]", "", value))
    if not match or int(match[1] or 0) >= int(match[2] or _OPEN_END):
        raise InputError(f"--{name} must be A:B with A below B, such as 0:50, not {value!r}")
    return int(match[1] or 0), int(match[2] or _OPEN_END)
