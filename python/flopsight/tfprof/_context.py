"""`ProfileContext`: traces chosen calls of `Session.run`."""

import os
import sys
import threading
from collections.abc import Iterable
from typing import Any

from flopsight._command import StrPath
from flopsight._errors import UsageError
from flopsight.tfprof._options import Options
from flopsight.tfprof._profiler import VIEWS, Profiler

_WARM_UP_STEPS = 10
_DEFAULT_TRACE_STEPS = range(_WARM_UP_STEPS, 101, 10)
_DEFAULT_DUMP_STEPS = (100,)


class ProfileContext:
    """While it is entered, each `Session.run` is a step. Steps are numbered from 0.

    Args:
        profile_dir: Where each dump goes, as a folder `profile_<step>` of files for `flopsight scope`.
        trace_steps: The steps to trace. By default every tenth from 10 to 100.
        dump_steps: The steps after which to dump. By default step 100.
        enabled: If not, it does nothing.
        debug: Whether to say what it traces and dumps.
    """

    _entered = threading.Lock()

    def __init__(
        self,
        profile_dir: StrPath,
        trace_steps: Iterable[int] | None = None,
        dump_steps: Iterable[int] | None = None,
        enabled: bool = True,
        debug: bool = False,
    ) -> None:
        if enabled and not profile_dir:
            raise UsageError("ProfileContext needs a folder")
        self._folder, self._enabled, self._debug = profile_dir, enabled, debug
        self._trace_steps = set(_DEFAULT_TRACE_STEPS if trace_steps is None else trace_steps)
        self._dump_steps = set(_DEFAULT_DUMP_STEPS if dump_steps is None else dump_steps)
        self._automatic: list[tuple[str, Options, set[int]]] = []
        self._profiles: dict[str, dict[int, Any]] = {}
        self._profiler: Profiler | None = None
        self._step = 0
        self._lock = threading.RLock()  # Input pipelines call `run` from threads of their own.

    @property
    def profiler(self) -> Profiler | None:
        """It holds the steps traced so far."""
        if self._enabled and self._profiler is None:
            self._profiler = Profiler()
        return self._profiler

    def add_auto_profiling(self, cmd: str, options: Options, profile_steps: Iterable[int]) -> None:
        """Traces these steps, and shows a view after each."""
        if cmd not in VIEWS:
            raise UsageError(f"cmd is one of {', '.join(VIEWS)}, not {cmd!r}")
        steps = set(profile_steps)
        self._automatic.append((cmd, options, steps))
        self._trace_steps |= steps

    def get_profiles(self, cmd: str) -> dict[int, Any]:
        """The results of `add_auto_profiling`, by step."""
        if cmd not in self._profiles:
            raise UsageError(f"the {cmd} view has not been run; see add_auto_profiling")
        return self._profiles[cmd]

    def trace_next_step(self) -> None:
        self._trace_steps.add(self._step)

    def dump_next_step(self) -> None:
        self._dump_steps.add(self._step)

    def __enter__(self) -> "ProfileContext":
        if self._enabled:
            import tensorflow as tf

            if not self._entered.acquire(blocking=False):
                raise UsageError("another ProfileContext is already entered")
            self._patched = tf.compat.v1.Session.__base__  # InteractiveSession's too.
            self._plain_run = self._patched.run

            def run(
                session: Any, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
            ) -> Any:
                return self._run(session, fetches, feed_dict, options, run_metadata)

            self._patched.run = run
        return self

    def __exit__(self, *exception: object) -> None:
        if self._enabled:
            self._patched.run = self._plain_run
            self._entered.release()

    def _run(self, session: Any, fetches: Any, feed_dict: Any, options: Any, run_metadata: Any) -> Any:
        import tensorflow as tf

        with self._lock:
            step, self._step = self._step, self._step + 1
        if step in self._trace_steps:
            tracing = tf.compat.v1.RunOptions()
            if options is not None:
                tracing.CopyFrom(options)
            tracing.trace_level = tracing.FULL_TRACE
            options, run_metadata = tracing, tf.compat.v1.RunMetadata() if run_metadata is None else run_metadata
        result = self._plain_run(session, fetches, feed_dict, options, run_metadata)
        if step in self._trace_steps or step in self._dump_steps:
            with self._lock:
                self._after(step, session.graph, run_metadata)
        return result

    def _after(self, step: int, graph: Any, run_metadata: Any) -> None:
        profiler = self._profiler = self._profiler or Profiler(graph)
        profiler._graph = graph
        if step in self._trace_steps:
            self._say(f"traced step {step}")
            profiler.add_step(step, run_metadata)
        if step in self._dump_steps:
            folder = os.path.join(self._folder, f"profile_{step}")
            self._say(f"dumping to {folder}")
            profiler._dump(folder)
        for cmd, options, steps in self._automatic:
            if step in steps:
                self._profiles.setdefault(cmd, {})[step] = profiler._view(cmd, options)

    def _say(self, text: str) -> None:
        if self._debug:
            print(f"ProfileContext: {text}", file=sys.stderr)
