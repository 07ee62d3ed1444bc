"""A progress bar that appears on a terminal once work has taken a second."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

_DELAY_SECONDS = 1.0


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    state = ["starting", 0.0]
    finished = threading.Event()

    def draw() -> None:
        if finished.wait(_DELAY_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=1)
            while not finished.is_set():
                bar.update(task, description=str(state[0]), completed=float(state[1]))  # type: ignore[arg-type]
                finished.wait(0.1)

    def report(stage: str, share: float) -> None:
        state[:] = stage, share

    painter = threading.Thread(target=draw)
    painter.start()
    try:
        yield report
    finally:
        finished.set()
        painter.join()
