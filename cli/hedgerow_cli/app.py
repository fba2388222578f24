"""The table of commands, and the one place where a failure becomes a message and an exit code."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter, UnknownCommandError

from hedgerow import HedgerowError, __version__
from hedgerow_cli.terminal import note

FAILED = 1
MISUSED = 2
_SIGNALLED = 128

# A command's module is imported only when it runs, so its summary stands here.
_COMMANDS = {
    "demo": "Train, serve and explain three ensembles on a bundled table.",
    "train": "Train a model on a table, and save it.",
    "evaluate": "Measure a model on labelled rows.",
    "predict": "Write a model's answer for each row, as CSV.",
    "explain": "Show why a model gave one row its answer.",
    "inspect": "Describe a model: its features, structure and training.",
    "convert": "Turn a scikit-learn, XGBoost or LightGBM model into a Hedgerow one.",
    "promote": "Choose which version in a model's folder is loaded and served.",
    "serve": "Serve models over gRPC and HTTP.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    atexit.register(gc.freeze)  # Spares the process a slow search for garbage as it ends.
    try:
        _app()(arguments)
        sys.stdout.flush()
    except UnknownCommandError:
        return _fail(f"the commands are {', '.join(_COMMANDS)}. See --help.", MISUSED)
    except CycloptsError as error:
        return _fail(f"{error} See --help.", MISUSED)
    except HedgerowError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader has all that it wanted. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ImportError as error:
        absent = error.__cause__ or error
        if not isinstance(absent, ModuleNotFoundError):
            raise
        return _fail(f"this command needs {absent.name}, which is not installed")
    except MemoryError:
        return _fail("there is not enough memory")
    except KeyboardInterrupt:
        return _fail("interrupted", _SIGNALLED + signal.SIGINT)
    return 0


def _app() -> App:
    app = App(
        name="hedgerow",
        help="Train ensembles and serve them, with each weak learner's exact contribution.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=_shown_default),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_none",
    )
    for order, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"hedgerow_cli.commands.{name}:{name}", name, help=summary, sort_key=order)
    return app


def _shown_default(value: object) -> str | None:
    return str(value) if isinstance(value, str | int | float) and value is not False else None


def _fail(message: str, code: int = FAILED) -> int:
    first, *rest = message.splitlines() or [""]
    for line in (f"hedgerow: {first}", *rest):
        note(line, "red")
    return code
