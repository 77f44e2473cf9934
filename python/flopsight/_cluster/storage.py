"""Lists and streams files, on a disk or through fsspec."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from flopsight._errors import InputError

_BLOCK_BYTES = 4 << 20


def is_url(path: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]*://", path) is not None


def _is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def display_name(path: str) -> str:
    """A path as reports show it: a URL loses its password and signature, and any `..`."""
    if not is_url(path):
        return path
    scheme, _, rest = path.partition("://")
    if _is_web(path):
        rest = rest.partition("?")[0]
    rest = re.sub(r"^[^/]*@", "", rest)
    return f"{scheme}://" + "/" * rest.startswith("/") + posixpath.normpath("/" + rest.lstrip("/"))[1:]


def describe(path: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        # fsspec says this of a web server that is down, too.
        cause = error.__cause__ if isinstance(error.__cause__, OSError) else None
        reason = getattr(cause, "strerror", None) or "no such file"
    else:
        reason = getattr(error, "strerror", None) or getattr(error, "message", None) or str(error) or repr(error)
    return f"{display_name(path)}: cannot read: {str(reason).replace(path, display_name(path))}"


class Storage:
    """`options` are fsspec's storage options. Paths on a disk do not need fsspec."""

    def __init__(self, options: dict[str, Any] | None = None) -> None:
        self._options = options or {}

    def _resolve(self, url: str) -> tuple[Any, str]:
        try:
            import fsspec

            filesystem, path = fsspec.core.url_to_fs(url, **self._options)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"{display_name(url)}: {error}. URLs need fsspec (in flopsight's `dask` extra), and gcsfs or s3fs for "
                "a bucket"
            ) from None
        filesystem.invalidate_cache()  # A job may still be writing to the folder.
        return filesystem, path

    def expand(self, pattern: str) -> list[str]:
        """What a wildcard matches, or else the path itself."""
        if not is_url(pattern):
            wild = glob.has_magic(pattern) and not os.path.lexists(pattern)
            return sorted(glob.glob(pattern, recursive=True)) if wild else [pattern]
        if "*" not in display_name(pattern):
            return [pattern]
        filesystem, path = self._resolve(pattern)
        return sorted(_sibling(pattern, path, name) for name in filesystem.glob(path))

    def is_folder(self, path: str) -> bool:
        if not is_url(path):
            return os.path.isdir(path)
        if _is_web(path):  # The web has no other way to tell, short of fetching the file.
            return path.endswith("/") or "." not in posixpath.basename(display_name(path))
        filesystem, inner = self._resolve(path)
        return bool(filesystem.isdir(inner))

    def list(self, folder: str) -> tuple[list[str], list[str]]:
        """The files and the folders directly in a folder."""
        if not is_url(folder):
            with os.scandir(folder) as scan:
                found = [(entry.path, entry.is_dir()) for entry in scan if entry.is_file() or entry.is_dir()]
        else:
            folder = folder.rstrip("/") + "/"
            filesystem, path = self._resolve(folder)
            found = [
                (url.rstrip("/"), entry["type"] == "directory")
                for entry in filesystem.ls(path, detail=True)
                if (url := _sibling(folder, path, entry["name"])).startswith(folder)
                and url != folder
                and not (_is_web(url) and "?" in url)  # An index page's own links.
            ]
        found = sorted(set(found))
        return [path for path, nested in found if not nested], [path for path, nested in found if nested]

    def modified(self, path: str) -> float:
        """In seconds; 0 where the store does not say."""
        if not is_url(path):
            return os.path.getmtime(path)
        filesystem, inner = self._resolve(path)
        try:
            return float(filesystem.modified(inner).timestamp())
        except NotImplementedError:
            return 0

    def blocks(self, path: str) -> Iterator[bytes]:
        if is_url(path):
            filesystem, inner = self._resolve(path)
            # A block size of 0 streams one response, and so needs no support for ranges.
            file = filesystem.open(inner, "rb", **({"block_size": 0} if _is_web(path) else {}))
        else:
            file = open(path, "rb")  # noqa: SIM115
        with file:
            while block := file.read(_BLOCK_BYTES):
                yield block


def _sibling(url: str, path: str, name: str) -> str:
    """The URL of `name`, given that `url` is the filesystem's `path`."""
    if is_url(name):
        return name
    return url.rstrip("/").removesuffix(path.strip("/")) + name.lstrip("/")
