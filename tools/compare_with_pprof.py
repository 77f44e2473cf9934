#!/usr/bin/env python3
"""Checks that the real pprof reads `export --to pprof`, and finds the figures of `tree --by scope` in it.

It runs `pprof` from the path, or else `go tool pprof`. Arguments are captures; by default, those in testdata/.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from command import TOOLS, report, run

# By pprof's sample type: the unit that prints it exactly, our key, and our units in one of pprof's.
MEASURES = {
    "time": ("ns", "self_time_ps", 1000),
    "model_flops": ("flop", "model_flops", 1),
    "bytes": ("B", "bytes_accessed", 1),
}


def by_outermost_frame(profile: Path, sample_type: str, unit: str) -> Counter[str]:
    pprof = ["pprof"] if shutil.which("pprof") else ["go", "tool", "pprof"]
    flags = ["-traces", "-symbolize=none", f"-sample_index={sample_type}", f"-unit={unit}"]
    traces = subprocess.run([*pprof, *flags, profile], check=True, capture_output=True, text=True).stdout
    totals: Counter[str] = Counter()
    for trace in re.split(r"^-+\+-+\n", traces, flags=re.MULTILINE)[1:-1]:
        # Labels come first, then the value beside the leaf, then the callers.
        leaf = re.search(rf"^ *(\d+)(?:{unit})?   (.*)", trace, flags=re.MULTILINE)
        if leaf is None:
            raise ValueError(f"pprof printed a sample without a value: {trace}")
        totals[trace[leaf.start(2) :].splitlines()[-1].strip()] += int(leaf[1])
    return totals


def agrees(capture: Path, profile: Path) -> bool:
    run("export", capture, "--to", "pprof", "-o", profile)
    root = report("tree", capture, "--by", "scope", "--no-idle")["tree"][0]
    scopes = [node for node in root["children"] if node["kind"] == "scope"]
    good = True
    for sample_type, (unit, key, scale) in MEASURES.items():
        theirs = by_outermost_frame(profile, sample_type, unit)
        pairs = [("total", theirs.total(), root[key])]
        pairs += [(node["name"], theirs[node["name"]], node[key]) for node in scopes]
        for name, got, wanted in pairs:
            if abs(got * scale - (wanted or 0)) >= scale:
                print(f"{capture}: {sample_type} of {name} is {got} {unit} in pprof, but {key} is {wanted}")
                good = False
    return good


def main() -> None:
    samples = [path for pattern in ("*.xplane.pb*", "*.trace.json*") for path in TOOLS.glob(f"../testdata/{pattern}")]
    captures = [Path(word) for word in sys.argv[1:]] or sorted(samples)
    with tempfile.TemporaryDirectory() as folder:
        results = [agrees(capture, Path(folder) / "profile.pb.gz") for capture in captures]
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
