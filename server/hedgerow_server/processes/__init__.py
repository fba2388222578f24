"""Processes and ports: one worker, or a supervisor of several."""

from pathlib import Path

from hedgerow.errors import ModelNotFoundError
from hedgerow_server import logs, security
from hedgerow_server.processes.ports import Ports
from hedgerow_server.settings import Settings


def serve(path: Path, settings: Settings) -> None:
    """Serve the models at `path` until SIGTERM, SIGHUP or SIGINT."""
    settings.check()
    if not path.exists():
        raise ModelNotFoundError(f"there is no model at {path}")
    security.Credentials(settings)  # A mistake is told before any model is loaded.
    logs.configure()
    with Ports.open(settings) as ports:
        # A supervisor has no use for the engine, which is most of a worker's memory.
        if settings.workers > 1:
            from hedgerow_server.processes.supervisor import Supervisor

            Supervisor(path, settings, ports).run()
        else:
            from hedgerow_server.processes.worker import Worker

            Worker(path, settings, ports).run(on_ready=ports.announce)
    logs.info("Stopped")
