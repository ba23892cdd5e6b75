"""A figure under construction, laid out in points from its top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation, TransformedBbox

from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.style import StyledFigure
from pipeline_viz.render.phrases import chain_ops
from pipeline_viz.render.theme import Theme
from pipeline_viz.support.arrays import Ints

WIDTH = 765.0
MARGIN = 18.0
PIXELS_PER_POINT = 2
TITLE, BODY, SMALL, FINE = 17.0, 10.5, 9.5, 8.5  # font sizes
DASHES = (0, (3.5, 2.5))

_CHIP_HEIGHT, _CHIP_PAD, _ARROW = 16.0, 4.0, 13.0


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


class Sheet:
    """Use it inside `own_style`. The height is whatever the content turns out to need."""

    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self._figure = StyledFigure(dpi=72 * PIXELS_PER_POINT, facecolor=theme.paper)
        corner = ScaledTranslation(0, 1, cast(Affine2D, self._figure.transFigure))
        self._points = Affine2D().scale(1 / 72, -1 / 72) + self._figure.dpi_scale_trans + corner
        self._placed: list[tuple[Axes, Box]] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float = SMALL,
        colour: str | None = None,
        *,
        bold: bool = False,
        align: str = "left",
        upright: bool = False,
    ) -> float:
        """Write a line whose middle is at `y`, and return its width. An upright one is centred there."""
        text = typeset.plain(text)
        shift = 0.35 * size  # from the middle of a capital down to the baseline
        self._figure.text(
            x + shift if upright else x,
            y if upright else y + shift,
            text,
            transform=self._points,
            size=size,
            color=colour or self.theme.ink,
            weight="bold" if bold else "normal",
            family=typeset.families(text),
            ha="center" if upright else align,
            va="baseline",
            rotation=90 if upright else 0,
            rotation_mode="anchor",
        )
        return typeset.width(text, size, bold)

    def paragraph(
        self, x: float, y: float, room: float, text: str, size: float, colour: str, max_lines: int = 4
    ) -> float:
        """Returns where the next thing can begin, as the other blocks do."""
        for line in typeset.wrap(text, room, size, max_lines):
            self.text(x, y + 0.7 * size, line, size, colour)
            y += 1.4 * size
        return y

    def chain(self, left: float, y: float, room: float, chain: str, size: float, max_lines: int = 8) -> float:
        """Ops as a row of chips that wraps. Those that shuffle stand out."""
        x, line = left, 1
        ops = chain_ops(chain)
        for index, op in enumerate(ops):
            pieces = typeset.wrap(op, room - _ARROW - 2 * _CHIP_PAD, size, max_lines)
            for number, piece in enumerate(pieces):
                wide = typeset.width(piece, size) + 2 * _CHIP_PAD
                lead = _ARROW if index or number else 0
                if x > left and (number or x + lead + wide > left + room):
                    x, y, line = left, y + _CHIP_HEIGHT + 3, line + 1
                middle = y + _CHIP_HEIGHT / 2
                if line > max_lines:
                    self.text(x, middle, f"… and {len(ops) - index:,} more", size, self.theme.muted)
                    return y + _CHIP_HEIGHT + 3
                if index and not number:
                    self.text(x + _ARROW / 2, middle, "→", size, self.theme.muted, align="center")
                fill = self.theme.shuffle_chip if op.startswith("shuffle") else self.theme.chip
                self._chip(Box(x + lead, y, wide, _CHIP_HEIGHT), fill)
                self.text(x + lead + _CHIP_PAD, middle, piece, size)
                x += lead + wide
        return y + _CHIP_HEIGHT + 3 if ops else y

    def _chip(self, box: Box, colour: str) -> None:
        corner, style = (box.left, box.top), "round,pad=0,rounding_size=3.5"
        self._figure.add_artist(
            FancyBboxPatch(corner, box.width, box.height, style, fc=colour, lw=0, transform=self._points)
        )

    def rectangle(self, box: Box, colour: str, framed: bool = False) -> None:
        edge = self.theme.frame if framed else "none"
        corner = (box.left, box.top)
        self._figure.add_artist(
            Rectangle(corner, box.width, box.height, fc=colour, ec=edge, lw=0.5, transform=self._points)
        )

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str, weight: float = 1, dashed: bool = False
    ) -> None:
        style = DASHES if dashed else "-"
        self._figure.add_artist(Line2D(xs, ys, color=colour, lw=weight, ls=style, transform=self._points))

    def dot(self, x: float, y: float, colour: str, marker: str) -> None:
        self._figure.add_artist(Line2D([x], [y], color=colour, marker=marker, ms=5, transform=self._points))

    def picture(self, box: Box, pixels: Ints) -> None:
        corners = Bbox.from_extents(box.left, box.bottom, box.right, box.top)
        image = BboxImage(TransformedBbox(corners, self._points), interpolation="nearest")
        image.set_data(pixels)
        self._figure.add_artist(image)

    def axes(self, box: Box, fill: str) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1), facecolor=fill, autoscale_on=False)
        for spine in axes.spines.values():
            spine.set(color=self.theme.frame, linewidth=0.5)
        for border in (*axes.spines.values(), axes.xaxis, axes.yaxis):
            border.set_zorder(-1)  # never over the outermost cells
        axes.tick_params(
            length=3, width=0.5, pad=2, labelsize=FINE, color=self.theme.muted, labelcolor=self.theme.muted
        )
        # With fixed places for these three, drawing need not measure every tick label to find them.
        axes.xaxis.set_label_coords(0.5, 0)
        axes.yaxis.set_label_coords(0, 0.5)
        axes.set_title("", y=1)
        self._placed.append((axes, box))
        return axes

    def heading(self, name: str, subject: str) -> float:
        room = WIDTH - 2 * MARGIN - typeset.width(subject, 12) - 14
        wide = self.text(MARGIN, 24, typeset.shorten(name, room, TITLE, bold=True), TITLE, bold=True)
        self.text(MARGIN + wide + 14, 24 + 0.35 * (TITLE - 12), subject, 12, self.theme.muted)
        return 39

    def finish(self, y: float, notes: Sequence[str], provenance: str) -> Figure:
        """Add the footer, and give the figure its size."""
        self.line([MARGIN, WIDTH - MARGIN], [y + 6, y + 6], self.theme.frame, 0.5)
        provenance = typeset.shorten(provenance, WIDTH / 2, FINE)
        taken = self.text(
            WIDTH - MARGIN, y + 11 + 0.7 * FINE, provenance, FINE, self.theme.muted, align="right"
        )
        room = WIDTH - 2 * MARGIN - taken - 24
        end = self.paragraph(MARGIN, y + 11, room, " ".join(notes), FINE, self.theme.muted, 8)
        height = 9 * -(-(max(end, y + 23) + 6) // 9)  # in eighths of an inch, which floats hold exactly
        self._figure.set_size_inches(WIDTH / 72, height / 72)
        for axes, box in self._placed:
            axes.set_position(
                (box.left / WIDTH, 1 - box.bottom / height, box.width / WIDTH, box.height / height)
            )
        return self._figure
