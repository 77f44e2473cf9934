"""The profile runs in TensorBoard's logdirs."""

import os
from collections.abc import Iterator

from flopsight._cluster.discovery import Source, age, find_runs
from flopsight._cluster.storage import Storage, is_url
from flopsight._cluster.tasks import is_capture


class Logdir:
    """One folder or URL. Links that lead out of it are not followed."""

    def __init__(self, root: str, label: str = "") -> None:
        self._root = root.rstrip("/") + "/" if is_url(root) else os.path.realpath(os.path.expanduser(root))
        self._label = label
        self._storage = Storage()
        self._probed: dict[tuple[str, float], bool] = {}

    def _contains(self, path: str) -> bool:
        if is_url(path):
            return path.startswith(self._root) and ".." not in path.split("/")
        return os.path.commonpath([self._root, os.path.realpath(path)]) == self._root

    def _is_capture(self, source: Source) -> bool:
        if source.certain:
            return True
        key = source.path, self._storage.modified(source.path)
        if key not in self._probed:
            self._probed[key] = is_capture(source.path, self._storage)
        return self._probed[key]

    def runs(self) -> Iterator[tuple[str, list[str], tuple[str, float, str]]]:
        """Each run's name, its captures, and a key that is greater for a newer run."""
        if not self._storage.is_folder(self._root):  # Training may not have made it yet.
            return
        for folder, candidates in find_runs(self._root, self._storage, self._contains):
            if sources := list(filter(self._is_capture, candidates)):
                inside = f"/{folder.removeprefix(self._root).strip('/')}/".replace("/plugins/profile/", "/", 1)
                name = f"{self._label}{inside}".strip("/") or "."
                yield name, [source.path for source in sources], age(folder, sources, self._storage)


def parse_logdirs(logdir: str, spec: str) -> list[Logdir]:
    """From the flags --logdir and --logdir_spec, which is "name:path,path,..."."""
    if logdir:
        return [Logdir(logdir)]
    logdirs = []
    for item in filter(None, spec.split(",")):
        named = ":" in item and not is_url(item) and not item.startswith("/")
        label, path = item.split(":", 1) if named else ("", item)
        logdirs.append(Logdir(path, label))
    return logdirs


def list_runs(logdirs: list[Logdir]) -> dict[str, list[str]]:
    """Each run's captures by its name, newest first."""
    runs: dict[str, list[str]] = {}
    for name, files, _ in sorted((run for logdir in logdirs for run in logdir.runs()), key=lambda run: run[2])[::-1]:
        while name in runs:
            name += "'"
        runs[name] = files
    return runs
