"""Run suites and print their tables. Each is a module whose `run()` yields results."""

import re
from importlib import import_module
from pathlib import Path

import cyclopts

from benchmarks import chart, tables

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
SUITES = (
    "scoring",
    "training",
    "serving",
    "triton",
    "serving_loaded",
    "serving_wide",
    "converted",
    "attributions",
    "methods",
    "interfaces",
    "reading",
    "growth",
)


def main(*suites: str, write: bool = False) -> None:
    """Run the named suites, or all. `--write` puts their tables in docs/benchmarks.md."""
    for name in suites or SUITES:
        suite, title = import_module(f"benchmarks.{name}"), name.replace("_", ", ").capitalize()
        lines = [f"## {title}\n\n{(suite.__doc__ or '').strip()}\n\n{tables.HEAD}"]
        print(lines[0], flush=True)
        for result in suite.run():
            lines.append(tables.row(result))
            print(lines[-1], flush=True)
        print()
        if write:
            _replace_section(title, "\n".join(lines))
            chart.draw(PAGE, PAGE.parent / "images" / "benchmarks.svg")


def _replace_section(title: str, text: str) -> None:
    sections = re.split(r"\n+(?=## )", PAGE.read_text().rstrip())
    kept = (text if each.partition("\n")[0] == f"## {title}" else each for each in sections)
    PAGE.write_text("\n\n".join(kept) + "\n")


if __name__ == "__main__":
    cyclopts.run(main)
