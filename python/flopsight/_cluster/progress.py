"""Shows how many files have been read."""

import sys
import time
from collections.abc import Callable

Progress = Callable[[int, int], None]

_BAR_WIDTH = 20


class ProgressLine:
    """One redrawn line on a terminal or in a notebook, and a line for each tenth in a log."""

    def __init__(self) -> None:
        self._redraws = is_interactive()
        self._next_draw = 0.0
        self._tenths = -1
        self._open = False

    def __call__(self, done: int, total: int) -> None:
        text = f"Read {done:,} of {total:,} files"
        if self._redraws and (done == total or time.monotonic() >= self._next_draw):
            self._next_draw = time.monotonic() + 0.1
            self._open = True
            bar = "█" * (_BAR_WIDTH * done // total)
            print(f"\r[{bar:<{_BAR_WIDTH}}] {text}", end="", file=sys.stderr, flush=True)
        elif not self._redraws and 10 * done // total > self._tenths:
            self._tenths = 10 * done // total
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._open:
            print(file=sys.stderr)


def is_interactive() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules
