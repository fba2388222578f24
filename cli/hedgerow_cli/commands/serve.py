"""`hedgerow serve`. It is an app of its own, so that each option is also a variable."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.config import Env

from hedgerow_server.settings import Settings

_DEFAULTS = Settings()

serve = App(
    name="serve",
    config=Env("HEDGEROW_SERVE_", command=False, show=False),
    help_epilogue="Each option is also a variable: --http-port is HEDGEROW_SERVE_HTTP_PORT.",
)


@serve.default
def _serve(
    path: Path, /, *, settings: Annotated[Settings, Parameter(name="*")] = _DEFAULTS
) -> None:
    """Serve models over gRPC and HTTP.

    Args:
        path: A model's file or folder, or a folder of those.
    """
    from hedgerow_server import processes

    processes.serve(path, settings)
