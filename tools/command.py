"""Runs the flopsight command of this checkout."""

import json
import subprocess
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent


def run(*words: str | Path) -> bytes:
    """Returns the standard output; raises with the command's message if it fails."""
    result = subprocess.run([TOOLS / "run", *words], capture_output=True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr.decode(errors="replace"))
    return result.stdout


def report(*words: str | Path) -> Any:
    return json.loads(run(*words, "--format", "json"))
