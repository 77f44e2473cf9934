"""Finds the executable. Every run of the command loads this, so it imports little."""

import os

from flopsight._errors import Error


def find_executable() -> str:
    if chosen := os.environ.get("FLOPSIGHT_EXECUTABLE"):
        if not (os.path.isfile(chosen) and os.access(chosen, os.X_OK)):
            raise Error(f"FLOPSIGHT_EXECUTABLE is {chosen}, which is not an executable file")
        return os.path.abspath(chosen)
    package = os.path.dirname(os.path.abspath(__file__))
    # The second serves a checkout, and an editable install of one.
    for candidate in (f"{package}/bin/flopsight", f"{package}/../../tools/run"):
        if os.access(candidate, os.X_OK):
            return candidate
    raise Error(f"{package}/bin/flopsight is missing or cannot be run; install the package again")
