"""Progress on standard error: bars on a terminal, and a line for each finished step everywhere."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


class Reporter:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        # Tells how much is done, and of how much, in steps that do not count for themselves.
        self.watch: Callable[[], tuple[int, int] | None] = lambda: None
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, emoji=False)

    def say(self, message: str) -> None:
        self._console.print(message)

    @contextmanager
    def step(self, name: str, total: int | None = None) -> Iterator[Callable[..., None]]:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        bar = Progress(
            *columns, console=self._console, transient=True, disable=not self._console.is_interactive
        )
        task = bar.add_task(name, total=total)
        finished = threading.Event()

        def follow() -> None:
            while not finished.wait(0.5):
                if seen := self.watch():
                    bar.update(task, completed=seen[0], total=seen[1])

        start = time.perf_counter()
        if total is None and not bar.disable:
            threading.Thread(target=follow, daemon=True).start()
        try:
            with bar if not bar.disable else nullcontext():
                yield lambda done=1: bar.advance(task, done)
        finally:
            finished.set()
        elapsed = time.perf_counter() - start
        self.seconds[name] = round(self.seconds.get(name, 0) + elapsed, 2)
        self._console.print(f"{name} ({elapsed:.1f} s)", style="dim")
