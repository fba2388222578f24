"""The manual's examples run as they stand, and its links lead somewhere."""

import re
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from hedgerow_cli import main
from tests.serving import serving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PENGUINS = "cli/hedgerow_cli/data/penguins.csv"
SLOW = [
    pytest.param(f"docs/{name}.md", marks=pytest.mark.slow)
    for name in ("python", "command-line", "client", "converting")
]


@pytest.mark.parametrize("page", ["README.md", *SLOW])
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    """Text right after a shell block is its output. A server gets free ports."""
    monkeypatch.chdir(tmp_path)
    Path(PENGUINS).parent.mkdir(parents=True)
    for place in PENGUINS, "penguins.csv":
        shutil.copy(ROOT / PENGUINS, place)
    blocks = r"```(sh|python)\n(.*?)```(?:\n\n```text\n(.*?)```)?"
    examples = re.findall(blocks, (ROOT / page).read_text(), re.DOTALL)
    assert examples
    address, names = "", {}
    with ExitStack() as servers:
        for language, code, shown in examples:
            if language == "python":
                exec(code.replace("localhost:8081", address), names)
                continue
            for line in code.replace("\\\n", "").splitlines():
                _, command, *words = shlex.split(line.replace("localhost:8081", address))
                if command == "serve":
                    address = servers.enter_context(serving(words[0])).address
                else:
                    assert main([command, *words]) == 0
            printed = _words("".join(capsys.readouterr()))
            assert [line for line in shown.splitlines() if _words(line) not in printed] == []


def _words(text):
    """Figures can differ in their last digits from one type of processor to another."""
    return " ".join(re.sub(r"[\d█─]+|\.\.\.", "", text).split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{file}#{anchor}"
