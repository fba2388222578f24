"""A progress bar on stderr, drawn only on a terminal and gone when the work is done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from hedgerow_cli.terminal import console


@contextmanager
def progress(doing: str, *, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the steps done and their total. Until then the bar pulses."""
    stderr = console(stderr=True)
    with Progress(
        TextColumn(doing, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not (shown and stderr.is_terminal),
    ) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
