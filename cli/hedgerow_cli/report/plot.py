"""A line chart as inline SVG, which the page's stylesheet colours. It holds no user's text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

import pygal
from markupsafe import Markup

_MOST_DOTS = 30


class Line(NamedTuple):
    name: str  # for the legend, which leaves out a line with none
    x: Sequence[float]
    y: Sequence[float]
    role: Literal["main", "guide", "mark"] = "main"
    rows: Sequence[int] = ()  # behind each point, which sets the size of its dot


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x_title: str
    y_title: str
    lines: Sequence[Line]
    scale: Literal["fractions", "counts", "free"] = "free"  # 0 to 1; whole numbers against 0 up

    def svg(self) -> Markup:
        chart = pygal.XY(
            width=480,
            height=260,
            margin=4,
            spacing=6,
            margin_top=8,
            margin_right=14,
            x_title=self.x_title,
            y_title=self.y_title,
            x_value_formatter=_tick,
            value_formatter=_tick,
            style=pygal.style.Style(label_font_size=11, title_font_size=12),
            min_scale=3,
            max_scale=6,
            truncate_label=-1,
            include_x_axis=self.scale == "counts",
            show_legend=False,
            disable_xml_declaration=True,
        )
        if self.scale == "fractions":
            chart.x_labels = chart.y_labels = [0, 0.25, 0.5, 0.75, 1]
        elif self.scale == "counts" and (last := max(max(each.x) for each in self.lines)) < 8:
            chart.x_labels = list(range(1, int(last) + 1))
        for line in self.lines:
            points = [
                {"value": (float(x), float(y)), "node": {"r": radius}}
                for x, y, radius in zip(line.x, line.y, _radii(line), strict=True)
            ]
            dotted = line.role != "guide" and len(points) <= _MOST_DOTS
            chart.add("", points, show_dots=dotted)
        chart.add_xml_filter(self._bare)
        return Markup(chart.render(is_unicode=True))

    def _bare(self, svg: Element) -> Element:
        """Keep the drawing, without Pygal's scripts, styles, date and random id."""
        svg[:] = svg.findall("g")
        del svg.attrib["id"]
        svg.attrib.update({"role": "img", "aria-label": self.title})
        for at, line in enumerate(self.lines):
            for series in svg.iterfind(f".//g[@class='series serie-{at} color-{at}']"):
                series.set("class", f"series {line.role}")
        return svg


def _radii(line: Line) -> list[float]:
    sized = [1.5 + 5 * (count / max(line.rows)) ** 0.5 for count in line.rows]
    return sized or [4.5 if line.role == "mark" else 2.5] * len(line.x)


def _tick(value: float) -> str:
    for size, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if 1e4 <= abs(value) < 1e12 and abs(value) >= size:
            return f"{value / size:.12g}{suffix}"
    return f"{value:.12g}"
