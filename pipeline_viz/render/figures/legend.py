"""One legend for a figure: a row of keys that wraps."""

from collections.abc import Sequence

from pipeline_viz.render.figures import typeset
from pipeline_viz.render.figures.scales import Scale
from pipeline_viz.render.figures.sheet import FINE, MARGIN, SMALL, WIDTH, Box, Sheet

_ROW, _GAP, _SWATCH, _BAR = 19.0, 18.0, 11.0, 130.0


class Legend:
    def __init__(self, sheet: Sheet, top: float) -> None:
        self._sheet = sheet
        self._x, self._y = MARGIN, top + _ROW / 2
        self._below = 0.0  # for the labels under a gradient

    @property
    def bottom(self) -> float:
        return self._y + _ROW / 2 + self._below

    def scale(self, scale: Scale) -> None:
        sheet = self._sheet
        colours = scale.colours(sheet.theme)
        lead = typeset.width(scale.label, SMALL) + 8
        pitch = _SWATCH + 17
        x = self._claim(lead + (pitch * len(colours) - 7 if scale.discrete else pitch + 4 + _BAR))
        sheet.text(x, self._y, scale.label)
        x += lead
        for count, colour in enumerate(colours if scale.discrete else colours[:1]):
            sheet.rectangle(self._swatch(x), "#" + colour.tobytes().hex(), framed=not count)
            sheet.text(x + _SWATCH + 3, self._y, str(count), colour=sheet.theme.muted)
            x += pitch
        if not scale.discrete:
            bar = Box(x + 4, self._y - _SWATCH / 2, _BAR, _SWATCH)
            sheet.picture(bar, colours[None, 1:])
            for place, label in scale.ticks():
                at = bar.left + place * _BAR
                sheet.line([at, at], [bar.bottom, bar.bottom + 2], sheet.theme.muted, 0.5)
                sheet.text(at, bar.bottom + 8.5, label, FINE, sheet.theme.muted, align="center")
            self._below = 10

    def title(self, label: str) -> None:
        self._sheet.text(self._claim(typeset.width(label, SMALL), gap=8), self._y, label)

    def patch(self, colours: Sequence[str], label: str, gap: float = _GAP) -> None:
        box = self._swatch(self._key(_SWATCH, label, gap))
        part = box.height / len(colours)
        for index, colour in enumerate(colours):
            self._sheet.rectangle(Box(box.left, box.top + index * part, box.width, part), colour)

    def level(self, colour: str, label: str, dashed: bool = False) -> None:
        x = self._key(16, label)
        self._sheet.line([x, x + 16], [self._y, self._y], colour, 1 if dashed else 1.4, dashed)

    def upright(self, colour: str, label: str, dashed: bool = False, height: float = 15) -> None:
        x = self._key(3, label) + 1
        self._sheet.line([x, x], [self._y - height / 2, self._y + height / 2], colour, 1, dashed)

    def dot(self, colour: str, marker: str, label: str) -> None:
        self._sheet.dot(self._key(7, label) + 3, self._y, colour, marker)

    def _key(self, symbol: float, label: str, gap: float = _GAP) -> float:
        label = typeset.shorten(label, 260, SMALL)
        x = self._claim(symbol + 4 + typeset.width(label, SMALL), gap)
        self._sheet.text(x + symbol + 4, self._y, label, colour=self._sheet.theme.muted)
        return x

    def _swatch(self, x: float) -> Box:
        return Box(x, self._y - _SWATCH / 2, _SWATCH, _SWATCH)

    def _claim(self, width: float, gap: float = _GAP) -> float:
        if self._x + width > WIDTH - MARGIN:
            self._x, self._y, self._below = MARGIN, self._y + _ROW + self._below, 0
        x = self._x
        self._x += width + gap
        return x
