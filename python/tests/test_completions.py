import os
import pty
import re
import select
import shlex
import subprocess
import sys

import pytest
from completions import write_completions
from support import ROOT

# What is typed, a word that must be offered, and one that must not.
CASES = [
    ("flopsight ro", "roofline", "summary"),
    ("flopsight cl", "cluster", "count"),
    ("flopsight ops --so", "--sort", "--steps"),
    ("flopsight ops --by p", "precision", "category"),
    ("flopsight tree --by p", "program", "precision"),
    ("flopsight tree --no", "--no-idle", "--top"),
    ("flopsight cluster --sk", "--skip-unreadable", "--steps"),
    ("flopsight cluster --causal h", "half", "full"),
    ("flopsight summary --rules mi", "mine.toml", "other.pb"),
    ("flopsight ops ot", "other.pb", "mine.toml"),
    ("flopsight other.pb --peak-f", "--peak-flops", "--sort"),
]


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("share")
    write_completions(["env", f"PYTHONPATH={ROOT / 'python'}", sys.executable, "-m", "flopsight"], folder)
    (folder / "mine.toml").touch()
    (folder / "other.pb").touch()
    return folder


def bash(line, share):
    script = f"""source bash-completion/completions/flopsight; COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}
    _flopsight; echo "${{COMPREPLY[@]}}" """
    return subprocess.check_output(["bash", "-c", script], cwd=share, text=True)


def fish(line, share):
    script = f"source fish/vendor_completions.d/flopsight.fish; complete -C {shlex.quote(line)} | cut -f1"
    return subprocess.check_output(["fish", "--no-config", "-c", script], cwd=share, text=True)


def zsh(line, share):
    """Completion needs a terminal."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["zsh", "-fi"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=share, start_new_session=True
    ):

        def until(text):
            seen = b""
            while text not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 65536)
            return seen.decode()

        try:
            setup = "fpath=($PWD/zsh/site-functions $fpath); autoload compinit; compinit -u -d $PWD/dump"
            report = "show() { print -r -- $'\\n'$BUFFER END$((1+1)) }; zle -N show; bindkey '^X' show"
            os.write(ours, f"{setup}; {report}; unsetopt list_ambiguous; PS1=READY$((1+1))\n".encode())
            until(b"READY2")
            os.write(ours, f"{line}\t\x18".encode())
            return re.sub(r"\x1b\[[\d?]*\w", " ", until(b"END2"))
        finally:
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("shell", [bash, fish, zsh])
def test_completes(shell, share):
    for line, offered, absent in CASES:
        words = shell(line, share).split()
        assert offered in words and absent not in words, line
