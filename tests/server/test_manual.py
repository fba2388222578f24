"""The manual names all that the server has, and its examples run."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from hedgerow_cli import main
from hedgerow_proto.errors import _STATUSES
from hedgerow_server.adapters.oip import _OUTPUTS
from hedgerow_server.metrics import families
from hedgerow_server.settings import Settings
from tests.serving import serving

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_every_option_metric_status_and_output_is_listed():
    names = [f"`--{field.name.replace('_', '-')}`" for field in fields(Settings)]
    names += [f"`{f.name}`" for f in vars(families).values() if isinstance(f, families.Family)]
    names += [f"| {status.grpc.name} | {status.http.value} |" for status in _STATUSES.values()]
    assert [name for name in names if name not in page("operations")] == []
    assert [name for name in _OUTPUTS if f"`{name}`" not in page("api")] == []


@pytest.mark.slow
def test_the_clients_examples_run(tmp_path, capsys):
    table, model = ROOT / "cli/hedgerow_cli/data/penguins.csv", tmp_path / "penguins"
    assert main(["train", str(table), "--target", "species", "--out", str(model)]) == 0
    capsys.readouterr()
    code = "\n".join(re.findall(r"```python\n(.*?)```", page("client"), re.DOTALL))
    with serving(model) as server:
        exec(code.replace("localhost:8081", server.address), {})
    assert capsys.readouterr().out.count("Gentoo") == 5
