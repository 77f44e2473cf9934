import subprocess
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The wheel and the archive."""
    printed = subprocess.check_output([ROOT / "tools/release", tmp_path_factory.mktemp("dist")], text=True)
    return [Path(line) for line in printed.splitlines()[-2:]]
