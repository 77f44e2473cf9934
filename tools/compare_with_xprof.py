#!/usr/bin/env python3
"""Compares flopsight with XProf op by op, on generated TPU captures and on the .xplane.pb files given.

It also parses flopsight's exports with XProf's own schemas. docs/xprof.md explains each deliberate difference.
"""

import json
import math
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import command
import make_tpu_capture
from google.protobuf import json_format, unknown_fields
from xprof.convert import raw_to_tool_data
from xprof.protobuf import op_metrics_pb2, op_profile_pb2

GIB = 2**30 / 1e9
Figures = dict[str, float]


def xprof_ops(capture: Path) -> dict[tuple[str, str], Figures]:
    # XProf writes a cache beside its input, so it gets a copy.
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(capture, Path(folder) / "host.xplane.pb")
        data, _ = raw_to_tool_data.xspace_to_tool_data([str(copy)], "hlo_stats", {"use_saved_result": False})
    table = json.loads(data)
    table = table[0] if isinstance(table, list) else table
    ops = {}
    for cells in table["rows"]:
        row = {column["id"]: cell["v"] for column, cell in zip(table["cols"], cells["c"], strict=True)}
        nanoseconds = row["total_time"] * 1e3  # Its times are in microseconds, and its rates per nanosecond.
        ops[str(row["program_id"]), row["hlo_op_name"]] = {
            "occurrences": row["occurrences"],
            "time_ps": nanoseconds * 1e3,
            "self_time_ps": row["total_self_time"] * 1e6,
            "device_flops": row["normalized_flop_rate"] * nanoseconds,
            "model_flops": row["model_flop_rate"] * nanoseconds,
            "bytes_accessed": row["measured_memory_bw"] * GIB * nanoseconds,
        }
    return ops


def deliberate(op: Any, key: str) -> str | None:
    if op["role"] == "control" and op[key] == 0 and not key.endswith("_ps"):
        return "a loop does not repeat its body's cost"
    if "-start" in op["name"] and key == "bytes_accessed" and op[key] == 0:
        return "an asynchronous transfer's bytes count once"
    if op["name"].startswith("async-collective-done") and key == "bytes_accessed":
        return "an asynchronous transfer's bytes count once"
    return None


def compare_ops(capture: Path, tally: Counter[str]) -> Iterator[str]:
    ours = {(op["program_id"], op["name"]): op for op in command.report("ops", capture, "--on", "device")["ops"]}
    theirs = xprof_ops(capture)
    yield from (f"only one tool has {name}" for name in ours.keys() ^ theirs.keys())
    for name in ours.keys() & theirs.keys():
        for key, expected in theirs[name].items():
            # XProf's figures pass through rates, which cost them their last digits.
            if math.isclose(ours[name][key] or 0, expected, rel_tol=1e-6, abs_tol=1):
                tally["agree"] += 1
            elif reason := deliberate(ours[name], key):
                tally[reason] += 1
            else:
                yield f"{name} {key}: {ours[name][key]}, XProf {expected}"


def has_unknown_fields(message: Any) -> bool:
    children = []
    for field, value in message.ListFields():
        if field.message_type:
            children += list(value) if field.is_repeated else [value]
    return len(unknown_fields.UnknownFieldSet(message)) > 0 or any(map(has_unknown_fields, children))


def check_exports(capture: Path) -> Iterator[str]:
    flops = command.report("summary", capture, "--on", "device")["model_flops"]
    export = ("export", capture, "--on", "device", "--to")
    db = op_metrics_pb2.OpMetricsDb.FromString(command.run(*export, "op-metrics"))
    profile = op_profile_pb2.Profile.FromString(command.run(*export, "op-profile"))
    from_json = json_format.Parse(command.run(*export, "op-profile", "--format", "json"), op_profile_pb2.Profile())
    if has_unknown_fields(db) or has_unknown_fields(profile):
        yield "an export has fields that XProf's schema lacks"
    totals = [sum(op.model_flops for op in db.metrics_db), sum(op.model_flops_v2 for op in db.metrics_db)]
    totals += [profile.by_program.metrics.raw_flops, from_json.by_category.metrics.raw_flops]
    if not all(math.isclose(total, flops) for total in totals):
        yield f"the exports' FLOPs are {totals}, not {flops}"


def main() -> int:
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        generated = [Path(folder) / f"generated_{cores}_cores.xplane.pb" for cores in (1, 4)]
        for path, cores in zip(generated, (1, 4), strict=True):
            make_tpu_capture.write(path, cores, steps=5, layers=8)
        for capture in [*generated, *map(Path, sys.argv[1:])]:
            tally: Counter[str] = Counter()
            faults = [*compare_ops(capture, tally), *check_exports(capture)]
            print("FAIL" if faults else "ok  ", "/".join(capture.parts[-2:]), dict(tally), *faults[:10], sep="\n    ")
            failed += bool(faults)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
