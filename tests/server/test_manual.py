"""The manual names all that the server has."""

from dataclasses import fields
from pathlib import Path

from hedgerow_proto.errors import _STATUSES
from hedgerow_server.apis.oip import _OUTPUTS
from hedgerow_server.metrics import families
from hedgerow_server.settings import Settings

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_every_option_metric_status_and_output_is_listed():
    names = [f"`--{field.name.replace('_', '-')}`" for field in fields(Settings)]
    names += [f"`{f.name}`" for f in vars(families).values() if isinstance(f, families.Family)]
    names += [f"| {status.grpc.name} | {status.http.value} |" for status in _STATUSES.values()]
    assert [name for name in names if name not in page("operations")] == []
    assert [name for name in _OUTPUTS if f"`{name}`" not in page("api")] == []
