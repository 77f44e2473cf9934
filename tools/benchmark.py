#!/usr/bin/env python3
"""Times flopsight beside its peers and beside a plain read: whole processes, taking turns, with no result cache.

The inputs are made on first use, and kept with the other tools. They take 10 GB.
"""

import argparse
import contextlib
import gzip
import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import command
from make_benchmark_inputs import INPUTS

Command = list[str | Path]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
HOME = Path(os.environ.get("FLOPSIGHT_TOOLS", CACHE / "flopsight")) / "benchmark"
FLOPSIGHT = command.TOOLS.parent / ".cache/run/flopsight"
XPROF = """
import glob, os
from xprof.convert import raw_to_tool_data
files = glob.glob(os.path.abspath("*.pb"))
data, _ = raw_to_tool_data.xspace_to_tool_data(files, "op_profile", {"use_saved_result": False})
assert data
"""
HTA = "from hta.trace_analysis import TraceAnalysis; TraceAnalysis(trace_dir='.')"
PORT = 18791
SERVE = ["--logdir", ".", "--host", "127.0.0.1", "--port", str(PORT)]
BESIDE_PEERS = ["tpu", "many-ops", "gpu", "jax-cpu", "many-hosts", "pytorch", "resnet50"]
ON_TWO_CORES = ["tpu-one-plane", "gpu-one-plane", "jax-cpu", "pytorch"]


class Result(NamedTuple):
    seconds: float  # The median.
    megabytes: float  # The peak resident size.


def peer(name: str, program: str = "python") -> Path:
    return Path(subprocess.check_output([command.TOOLS / "peer", name], text=True).strip()) / "bin" / program


def folder_of(name: str) -> Path:
    """Makes the input if need be, and checks flopsight's total against the generator's."""
    folder = HOME / name
    if not folder.with_suffix(".flops").exists():
        folder.mkdir(parents=True, exist_ok=True)
        script = command.TOOLS / "make_benchmark_inputs.py"
        subprocess.run([peer(INPUTS[name][0]), script, name, folder], check=True, stdout=subprocess.DEVNULL)
        os.sync()
    check_total(folder, name)
    return folder


def models_in(folder: Path) -> list[Path]:
    return list(folder.glob("*.onnx"))


def check_total(folder: Path, name: str) -> None:
    expected = (HOME / f"{name}.flops").read_text()
    if expected and command.report(*(models_in(folder) or [folder]))["model_flops"] != json.loads(expected):
        raise SystemExit(f"{folder}: flopsight's model FLOPs are not {expected}")


def our_command(folder: Path) -> Command:
    """The op profile with as many children as the peers keep, or for a model the table of layers."""
    models = [file.name for file in models_in(folder)]
    return (
        [FLOPSIGHT, "count", *models] if models else [FLOPSIGHT, "tree", ".", "--top=100", "--depth=3", "--format=json"]
    )


def contenders(folder: Path) -> dict[str, Command]:
    names = sorted(file.name for file in folder.iterdir())
    read: Command = ["dd", f"if={names[0]}", "bs=1M"] if len(names) == 1 else ["cat", *names]
    tools = {"flopsight": our_command(folder), "plain read": read}
    if names[0].endswith(".onnx"):
        return tools | {"onnx-tool": [peer("onnx-tool"), "-m", "onnx_tool", "-i", names[0]]}
    if names[0].endswith(".json"):
        load = f"import json; json.load(open({names[0]!r}))"
        return tools | {"json.load": [sys.executable, "-c", load], "HTA": [peer("hta"), "-c", HTA]}
    if names[0].endswith(".gz"):
        return tools | {"gzip -dc": ["gzip", "-dc", names[0]]}
    # The command of xprof-rs takes one host only. Its server takes any number.
    words = ["get_hlo_op_profile", "."] if len(names) == 1 else SERVE
    return tools | {"xprof-rs": [peer("xprof-rs", "xprof-rs"), *words], "XProf": [peer("xprof"), "-c", XPROF]}


def ask_server(process: subprocess.Popen[bytes]) -> None:
    """Waits for the op profile of all hosts, and stops the server."""
    try:
        while process.poll() is None:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", PORT)) as connection:
                try:
                    connection.request("GET", "/data/plugin/profile/data?run=run&tag=op_profile&host=ALL_HOSTS")
                except ConnectionRefusedError:
                    time.sleep(0.002)
                    continue
                response = connection.getresponse()
                if response.read() and response.status == 200:
                    return
                break
        raise SystemExit("the server of xprof-rs failed; leave it out with --skip")
    finally:
        process.terminate()


def run_once(words: Command, folder: Path) -> Result:
    """In a new folder that holds only the input, since the peers keep their results beside it."""
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        serves = words[1:] == SERVE
        run = Path(scratch, "plugins/profile/run") if serves else Path(scratch)
        run.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            os.link(file, run / file.name)
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        if serves:
            ask_server(process)
        seconds = time.perf_counter() - start
        _, status, usage = os.wait4(process.pid, 0)
        seconds = seconds if serves else time.perf_counter() - start
    # It finds no ops in a CPU capture, and says so after reading it.
    if status != 0 and not serves and (folder.name, Path(words[0]).name) != ("jax-cpu", "xprof-rs"):
        raise SystemExit(f"{words[0]} failed on {folder}; leave it out with --skip")
    return Result(seconds, usage.ru_maxrss * 1024 / 1e6)


def race(runs: dict[str, tuple[Command, Path]], args: argparse.Namespace) -> dict[str, Result]:
    results: dict[str, list[Result]] = {name: [] for name in runs if name not in args.skip}
    for _ in range(args.rounds):
        for name, done in results.items():
            if sum(result.seconds for result in done) < args.budget:
                done.append(run_once(*runs[name]))
    return {
        name: Result(statistics.median(r.seconds for r in done), max(r.megabytes for r in done))
        for name, done in results.items()
    }


def show(label: str, results: dict[str, Result]) -> None:
    """Each tool's time, as a multiple of the first's too, and its memory."""
    first = next(iter(results.values()))
    cells = [
        f"{name} {r.seconds:.3g} s ({r.seconds / first.seconds:.3g}x) {r.megabytes:.0f} MB"
        for name, r in results.items()
    ]
    print(f"{label}: " + " | ".join(cells), flush=True)


def size_of(folder: Path) -> str:
    return f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f} MB"


def beside_peers(folder: Path, args: argparse.Namespace) -> None:
    runs = {tool: (words, folder) for tool, words in contenders(folder).items()}
    show(f"{folder.name}, {size_of(folder)}", race(runs, args))


def scaling(args: argparse.Namespace) -> None:
    for folder in map(folder_of, ON_TWO_CORES):
        runs = {f"{n} threads": ([*our_command(folder), f"--threads={n}"], folder) for n in (2, 1)}
        # What the machine's second core can give at best.
        twice: Command = ["sh", "-c", '"$@" & "$@"; wait $!', "sh", *runs["1 threads"][0]]
        runs["two of those at once"] = (twice, folder)
        show(f"{folder.name}, {size_of(folder)}", race(runs, args))
    for name in ("tpu", "gpu"):
        folders = {"a tenth": folder_of(f"{name}-tenth"), "all": folder_of(name)}
        show(f"{name} events", race({key: (our_command(path), path) for key, path in folders.items()}, args))


def huge(args: argparse.Namespace) -> None:
    plain, packed = folder_of("tpu-5gb"), HOME / "tpu-5gb-gzip"
    if not packed.exists():
        with tempfile.TemporaryDirectory(dir=HOME) as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            with (
                (plain / "host0.xplane.pb").open("rb") as source,
                gzip.open(draft / "host0.xplane.pb.gz", "wb", 1) as out,
            ):
                shutil.copyfileobj(source, out)
            draft.rename(packed)
    check_total(packed, "tpu-5gb")
    runs = {"plain": (our_command(plain), plain), "gzip": (our_command(packed), packed)}
    show(f"tpu-5gb, {size_of(plain)}", race(runs | {"plain read": (contenders(plain)["plain read"], plain)}, args))
    model = folder_of("model-2gb")
    show(f"{model.name}, {size_of(model)}", race({"flopsight": (our_command(model), model)}, args))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all of: {' '.join(BESIDE_PEERS)} scaling huge; or a file")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--budget", type=float, default=8, help="seconds after which a tool gets no more rounds")
    parser.add_argument("--skip", action="append", default=[], help="a peer to leave out")
    args = parser.parse_args()
    command.run("--version")  # Builds it.
    HOME.mkdir(parents=True, exist_ok=True)
    for part in args.parts or [*BESIDE_PEERS, "scaling", "huge"]:
        if part in ("scaling", "huge"):
            {"scaling": scaling, "huge": huge}[part](args)
        elif part in INPUTS:
            beside_peers(folder_of(part), args)
        else:
            with tempfile.TemporaryDirectory(dir=HOME) as scratch:
                shutil.copy(part, scratch)
                beside_peers(Path(scratch), args)


if __name__ == "__main__":
    main()
