"""Figures that keep their own style, whatever the user's rcParams say."""

import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

_OURS = {
    "figure.hooks": [],
    "svg.hashsalt": "pipeline-viz",
    "text.hinting": "no_hinting",  # widths then scale with the size, as the layout assumes
    "text.parse_math": False,
    "image.composite_image": False,
}
_NOT_STYLE = ("backend", "interactive")
_lock = threading.RLock()  # rcParams are global


@contextmanager
def own_style() -> Iterator[None]:
    """Matplotlib's defaults with ours on top, and no complaints about letters that no font has."""
    defaults = matplotlib.rcParamsDefault
    settings: Any = {key: defaults[key] for key in defaults if key not in _NOT_STYLE} | _OURS
    fonts = logging.getLogger("matplotlib.font_manager")

    def errors_only(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    with _lock, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        fonts.addFilter(errors_only)
        try:
            yield
        finally:
            fonts.removeFilter(errors_only)


class StyledFigure(Figure):
    """Matplotlib reads rcParams again as it draws and saves, so both need the style too."""

    def draw(self, renderer: RendererBase) -> None:
        with own_style():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with own_style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Shows in a notebook that never imported pyplot."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()
