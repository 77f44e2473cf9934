"""Makes the release archive from a wheel: the same executable and libraries, without Python."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from completions import write_completions

ROOT = Path(__file__).resolve().parents[2]


def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member


def make_archive(wheel: Path) -> Path:
    project, version, _, _, platform = wheel.stem.split("-")
    name = f"{project}-{version}-{platform.split('.')[0]}"
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as contents:
        unpacked, prefix = Path(folder, "wheel"), Path(folder, name)
        contents.extractall(unpacked)
        executable, docs = prefix / "bin/flopsight", prefix / "share/doc/flopsight"
        shutil.copytree(unpacked / "flopsight/bin", executable.parent)
        executable.chmod(0o755)
        if (unpacked / "flopsight.libs").exists():
            shutil.copytree(unpacked / "flopsight.libs", prefix / "lib/flopsight")
            patchelf = Path(sys.executable).with_name("patchelf")
            subprocess.run([patchelf, "--set-rpath", "$ORIGIN/../lib/flopsight", executable], check=True)
        write_completions([str(executable)], prefix / "share")
        shutil.copytree(ROOT / "docs", docs / "docs")
        for file in (ROOT / "README.md", ROOT / "LICENSE", *unpacked.glob("*.dist-info/extra_metadata/NOTICES")):
            shutil.copy(file, docs)
        archive = wheel.with_name(f"{name}.tar.gz")
        draft = archive.with_suffix(".part")
        with tarfile.open(draft, "w:gz") as tar:
            tar.add(prefix, name, filter=owned_by_root)
        return draft.replace(archive)


if __name__ == "__main__":
    print(make_archive(Path(sys.argv[1])))
