#!/usr/bin/env python3
"""Times flopsight beside its peers on one file: whole processes, taking turns, with no result cache."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import command

Command = list[str | Path]
XPROF = """
import glob, os
from xprof.convert import raw_to_tool_data
files = glob.glob(os.path.abspath("*.pb"))
data, _ = raw_to_tool_data.xspace_to_tool_data(files, "op_profile", {"use_saved_result": False})
assert data
"""
HTA = """
from hta.trace_analysis import TraceAnalysis
TraceAnalysis(trace_dir=".").get_gpu_kernel_breakdown(visualize=False)
"""


def peer(name: str, program: str = "python") -> Path:
    return Path(subprocess.check_output([command.TOOLS / "peer", name], text=True).strip()) / "bin" / program


def contenders(name: str) -> dict[str, Command]:
    """The commands for a file called `name` in the working folder. flopsight's comes first."""
    command.run("--version")  # Builds it.
    flopsight = command.TOOLS.parent / ".cache/run/flopsight"
    if name.endswith(".gz"):
        return {"flopsight": [flopsight, name], "gzip -dc": ["gzip", "-dc", name]}
    read: Command = ["dd", f"if={name}", "bs=1M"]
    if name.endswith(".json"):
        return {
            "flopsight": [flopsight, name],
            "plain read": read,
            "json.load": [sys.executable, "-c", f"import json, os; json.load(open({name!r})); os._exit(0)"],
            "HTA": [peer("hta"), "-c", HTA],
        }
    return {
        "flopsight": [flopsight, "export", name, "--to", "op-profile", "--format", "json"],
        "plain read": read,
        "xprof-rs": [peer("xprof-rs", "xprof-rs"), "get_hlo_op_profile", "."],
        "XProf": [peer("xprof"), "-c", XPROF],
    }


def measure(words: Command, file: Path) -> tuple[float, float]:
    """Seconds and peak megabytes of one run, in a folder that holds only the file."""
    with tempfile.TemporaryDirectory(dir=file.parent.parent) as folder:
        os.link(file, Path(folder) / file.name)
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"{words[0]} failed; leave it out with --skip")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="an .xplane.pb, a trace's .json, or either as .gz")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--budget", type=float, default=60, help="seconds after which a tool gets no more rounds")
    parser.add_argument("--skip", action="append", default=[], help="a peer to leave out")
    args = parser.parse_args()

    tools = {name: words for name, words in contenders(args.file.name).items() if name not in args.skip}
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in tools}
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "input").mkdir()
        file = Path(shutil.copy(args.file, Path(scratch) / "input"))
        os.sync()
        for _ in range(args.rounds):
            for name, words in tools.items():
                if sum(seconds for seconds, _ in runs[name]) < args.budget:
                    runs[name].append(measure(words, file))

    print(f"{args.file.stat().st_size / 1e6:.0f} MB\n| Tool | Median time | Times flopsight's | Peak memory | Runs |")
    ours = statistics.median(seconds for seconds, _ in runs["flopsight"])
    for name, results in runs.items():
        median, memory = statistics.median(seconds for seconds, _ in results), max(size for _, size in results)
        print(f"| {name} | {median:.3g} s | {median / ours:.3g} | {memory:.0f} MB | {len(results)} |")


if __name__ == "__main__":
    main()
