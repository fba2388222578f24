"""The chart at the top of the benchmarks page, drawn from that page's own tables."""

import re
from pathlib import Path

import pygal
from pygal.style import Style

_SECTIONS = "Scoring", "Training", "Serving", "Triton"
_ROW = re.compile(
    r"^\| ([^|]+) \|[^|]+\|[^|]+\| (costs )?([\d.]+)x \| (?:at most )?([\d.]+)x, ", re.MULTILINE
)


def _bar(title: str, work: str, costs: str, ratio: str, target: str) -> tuple[str, float]:
    share = float(target) / float(ratio) if costs else float(ratio) / float(target)
    return f"{title}: {work} ({costs}{ratio}x of {target}x)", share


def draw(page: Path, image: Path) -> None:
    """Each result that has a target, as a multiple of that target, so a miss stops short of 1."""
    sections = dict(each.split("\n", 1) for each in page.read_text().split("\n## ")[1:])
    bars = [_bar(title, *row) for title in _SECTIONS for row in _ROW.findall(sections[title])][::-1]
    chart = pygal.HorizontalBar(
        title="Each result as a multiple of its target, up to 4",
        style=Style(background="white", font_family="sans-serif", label_font_size=11),
        x_labels=[label for label, _ in bars],
        y_labels=[0, 1, 2, 3, 4],
        y_labels_major=[1],
        range=(0, 4),
        width=900,
        height=80 + 18 * len(bars),
        show_legend=False,
        js=[],
    )
    chart.uuid = "leads"
    colors = "#b3412f", "#2f7d5b"
    chart.add("", [{"value": min(share, 4), "color": colors[share >= 1]} for _, share in bars])
    image.write_bytes(chart.render())
