"""`profile`."""

import contextlib
import inspect
import os
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from flopsight._analyze import analyze
from flopsight._command import StrPath
from flopsight._errors import InputError, UsageError
from flopsight._profile.profilers import Profiler, make_profiler
from flopsight._results import Analysis


class Run:
    """A profiled block. Once that has ended, `result` is its analysis, whose attributes can also be read here."""

    def __init__(self, profiler: Profiler) -> None:
        self._profiler = profiler
        self._steps = 0
        self._marker: Any = None
        self._result: Analysis | None = None
        self.path: Path | None = None
        """The capture, if a logdir was given to keep it in."""

    def step(self, *outputs: Any) -> None:
        """Ends a step and begins the next. With JAX, it first waits for any arrays that it is given."""
        if self._marker is None:
            raise UsageError("step() works only inside the `with flopsight.profile()` block")
        self._profiler.wait(outputs, everything=False)
        self._end_step()
        self._steps += 1
        self._begin_step()

    @property
    def result(self) -> Analysis:
        if self._result is None:
            raise UsageError("there is a result only after the `with flopsight.profile()` block has run to its end")
        return self._result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.result, name)

    def __str__(self) -> str:
        return str(self._result or repr(self))

    def _repr_html_(self) -> str | None:
        return self._result._repr_html_() if self._result else None

    def _begin_step(self) -> None:
        self._marker = self._profiler.marker(self._steps)
        self._marker.__enter__()

    def _end_step(self) -> None:
        marker, self._marker = self._marker, None
        if marker is not None:
            marker.__exit__(None, None, None)


@contextlib.contextmanager
def profile(
    logdir: StrPath | None = None, *, framework: Literal["jax", "tensorflow", "torch"] | None = None, **options: Any
) -> Iterator[Run]:
    """Profiles a block, and analyzes it on exit.

    Args:
        logdir: Where to keep the capture, in TensorBoard's layout. By default it is deleted once it has been read.
        framework: By default the one in use.
        options: Those of `analyze`, such as `peak_flops`.
    """
    inspect.signature(analyze).bind([], **options)  # A misspelt option must not cost a whole run.
    profiler = make_profiler(framework)
    run = Run(profiler)
    try:
        if logdir is not None:
            os.makedirs(logdir, exist_ok=True)
        # In the logdir, so that keeping the capture is a rename. Readers pass over hidden folders.
        scratch = tempfile.TemporaryDirectory(prefix=".flopsight-", dir=logdir)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot write: {error.strerror}") from None
    with scratch as folder:
        profiler.wait((), everything=True)  # Earlier work must not spill into the capture.
        try:
            with profiler.recording(Path(folder)):
                run._begin_step()
                yield run
                profiler.wait((), everything=True)
        finally:
            run._end_step()  # Only now, so that what follows the last step() is no step.
        capture = _keep(Path(folder), Path(folder, "kept") if logdir is None else Path(logdir))
        run.path = None if logdir is None else capture
        run._result = analyze(capture, **options)


def _keep(folder: Path, logdir: Path) -> Path:
    """Moves the capture to this second's run, which other hosts and ranks may share."""
    captures = [*folder.rglob("*.xplane.pb"), *folder.rglob("*.pt.trace.json")]
    if not captures:
        raise InputError(f"{logdir}: the profiler on {socket.gethostname()} wrote no capture")
    while True:
        target = logdir / "plugins/profile" / time.strftime("%Y_%m_%d_%H_%M_%S") / captures[0].name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            return captures[0].replace(target)
        time.sleep(0.1)
