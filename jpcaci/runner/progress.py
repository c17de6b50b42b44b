"""A progress bar for long runs, on a terminal only."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BEFORE_SHOWING = 1.0


@contextlib.contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the steps newly done, of `total`."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import Progress

    progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = progress.add_task(description, total=total)
    began = time.monotonic()

    def advance(steps: int) -> None:
        progress.advance(task, steps)
        if time.monotonic() - began >= _SECONDS_BEFORE_SHOWING and not progress.finished:
            progress.start()

    try:
        yield advance
    finally:
        if progress.live.is_started:
            progress.stop()
