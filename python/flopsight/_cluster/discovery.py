"""Turns paths, URLs and wildcards into files, as the executable does for a disk (convert/sources/discovery.cc)."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from flopsight._cluster.storage import Storage, describe, display_name, is_url
from flopsight._errors import Error, InputError

_CAPTURE = re.compile(r"[^.].*\.(xplane\.pb|trace\.json)(\.gz|\.zst)?", re.IGNORECASE)
_MAYBE_CAPTURE = re.compile(r"[^.].*\.(pb|json|gz|zst)", re.IGNORECASE)
_TIME = re.compile(r"\d{4}(\D\d\d){5}")


@dataclass(frozen=True)
class Source:
    path: str  # Absolute, or a URL.
    certain: bool = True  # If not, only its content can tell whether it is a capture.


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Which run was taken from each logdir.


def _name(path: str) -> str:
    return posixpath.basename(display_name(path))


def find_runs(
    root: str, storage: Storage, allowed: Callable[[str], bool] = lambda path: True
) -> Iterator[tuple[str, list[Source]]]:
    """Each folder at or under `root` that may hold captures, with those files. Nothing under a sure run is visited."""
    visited = set()
    queue = deque([root])
    while queue:
        folder = queue.popleft()
        identity = folder if is_url(folder) else os.path.realpath(folder)  # Links can form a loop.
        if identity in visited:
            continue
        visited.add(identity)
        try:
            files, folders = storage.list(folder)
        except OSError:
            if folder == root:
                raise
            continue
        sources = [
            Source(file, certain=_CAPTURE.fullmatch(_name(file)) is not None)
            for file in files
            if _MAYBE_CAPTURE.fullmatch(_name(file)) and allowed(file)
        ]
        if sources:
            yield folder, without_repeats(sources)
        if not any(source.certain for source in sources):
            queue += [nested for nested in folders if not _name(nested).startswith(".") and allowed(nested)]


def age(folder: str, sources: list[Source], storage: Storage) -> tuple[str, float, str]:
    """Greater for a newer run. The time in a run's name survives copying, as its files' times do not."""
    stamp = re.sub(r"\D", "", _name(folder)) if _TIME.fullmatch(_name(folder)) else ""
    last = max(sources, key=lambda source: (source.certain, source.path))
    return stamp, storage.modified(last.path), folder


def without_repeats(sources: list[Source]) -> list[Source]:
    """Drops an XSpace's JSON twins, and files that are named twice."""
    twins = set()
    for source in sources:
        stem, suffix, _ = display_name(source.path).rpartition(".xplane.pb")
        if suffix:
            twins |= {stem, posixpath.join(posixpath.dirname(stem), "perfetto")}
    kept: dict[str, Source] = {}
    for source in sources:
        if display_name(source.path).rpartition("trace.json")[0][:-1] not in twins:
            kept.setdefault(source.path if is_url(source.path) else os.path.realpath(source.path), source)
    return list(kept.values())


def _add_folder(folder: str, storage: Storage, found: Found) -> None:
    runs = dict(find_runs(folder, storage))
    runs = {run: sources for run, sources in runs.items() if any(source.certain for source in sources)} or runs
    if not runs:
        raise InputError(
            f"{display_name(folder)}: no capture in this folder or under it. Look for .xplane.pb or .pt.trace.json "
            "files; saved OpStats have to be named one by one"
        )
    newest = max(runs, key=lambda run: age(run, runs[run], storage))
    found.sources += runs[newest]
    if newest != folder:
        which = "the only run" if len(runs) == 1 else f"the newest of {len(runs)} runs"
        found.notes.append(f"Read {display_name(newest)}, {which}.")


def discover(patterns: Sequence[str], storage: Storage) -> Found:
    found = Found()
    for pattern in patterns:
        try:
            paths = storage.expand(pattern)
            if not paths:
                raise InputError(f"{display_name(pattern)}: no file matches")
            for path in paths:
                # Going by the name saves a request for each of thousands of files.
                if not (is_url(path) and _CAPTURE.fullmatch(_name(path))) and storage.is_folder(path):
                    _add_folder(path, storage, found)
                else:
                    found.sources.append(Source(path))
        except Error:
            raise
        except Exception as error:  # Each store has exceptions of its own.
            raise InputError(describe(pattern, error)) from error
    found.sources = without_repeats(found.sources)
    return found
