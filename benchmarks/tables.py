"""Results as the rows of a Markdown table."""

from benchmarks.harness import US, Figure, Result, Unit

HEAD = "| Work | Hedgerow | Beside | Ratio | Target | Notes |\n|---|--:|---|--:|---|---|"

_SCALES: dict[Unit, tuple[tuple[float, str], ...]] = {
    "s": ((1, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")),
    "B": ((1e9, " GB"), (1e6, " MB"), (1e3, " kB"), (1, " B")),
    "/s": ((1, "/s"),),
}


def row(result: Result) -> str:
    def shown(name: str) -> str:
        return figure(result.figures[name], result.unit)

    peers = "; ".join(f"{name} {shown(name)}" for name in result.peers)
    ratio = target = ""
    if result.at_most:
        ratio, target = f"costs {1 / result.lead:.2f}x", f"at most {result.at_most:g}x"
    elif result.peers:
        ratio, target = f"{result.lead:,.2f}x", f"{result.at_least:g}x" if result.at_least else ""
    if target:
        target += ", met" if result.met else ", **missed**"
    return f"| {' | '.join((result.work, shown(US), peers, ratio, target, result.note))} |"


def figure(figure: Figure, unit: Unit) -> str:
    scales = _SCALES[unit]
    scale, suffix = next((each for each in scales if figure.median >= each[0]), scales[-1])
    value = figure.median / scale
    text = f"{value:,.0f}{suffix}" if value >= 100 else f"{value:.3g}{suffix}"
    if figure.low == figure.high:
        return text
    return f"{text} ±{(figure.high - figure.low) / 2 / figure.median:.0%}"
