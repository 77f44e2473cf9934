#!/usr/bin/env python3
"""Writes a synthetic TPU capture of a transformer's training steps, and prints its exact totals.

Shapes and FLOPs are those of a real decoder layer with checkpointing. The times are made up.
"""

import argparse
import json
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

TOKENS, WIDTH, HIDDEN = 8192, 4096, 14336
PEAK_TFLOPS, HBM_GBPS, PROGRAM = 197.0, 819.0, 7
STEP_GAP_PS = 9_000_000_000
STAT_NAMES = (
    "device_offset_ps device_duration_ps hlo_category program_id symbol_id tf_op flops model_flops bytes_accessed "
    "source device_type_string peak_teraflops_per_second peak_hbm_bw_gigabytes_per_second"
)
STATS = {name: number for number, name in enumerate(STAT_NAMES.split(), 1)}


def varint(value: int) -> bytes:
    low, high = value & 0x7F, value >> 7
    return bytes([low | 0x80]) + varint(high) if high else bytes([low])


def field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number * 8) + varint(value)
    if isinstance(value, float):
        return varint(number * 8 + 1) + struct.pack("<d", value)
    payload = value.encode() if isinstance(value, str) else value
    return varint(number * 8 + 2) + varint(len(payload)) + payload


def stats(number: int, **values: int | float | str) -> bytes:
    slots = {float: 2, int: 3, str: 5}
    return b"".join(field(number, field(1, STATS[k]) + field(slots[type(v)], v)) for k, v in values.items())


def event(metadata: int, start: int, end: int) -> bytes:
    clock = stats(4, device_offset_ps=start, device_duration_ps=end - start)
    return field(4, field(1, metadata) + field(2, start) + field(3, end - start) + clock)


def entry(number: int, key: int, name: str, rest: bytes = b"") -> bytes:
    return field(number, field(1, key) + field(2, field(1, key) + field(2, name) + rest))


@dataclass(frozen=True)
class Op:
    name: str
    category: str
    scope: str = ""
    shapes: tuple[str, ...] = ("s32[]", "s32[]")  # The result, then the operands.
    flops: int = 0
    traffic: int = 0
    time_ps: int = 0


def matmul(name: str, scope: str, m: int, k: int, n: int, efficiency: float) -> Op:
    flops, shapes = 2 * m * k * n, (f"bf16[{m},{n}]", f"bf16[{m},{k}]", f"bf16[{k},{n}]")
    time_ps = round(flops / PEAK_TFLOPS / efficiency)
    return Op(name, "convolution fusion", f"{scope}/dot_general", shapes, flops, 2 * (m * k + k * n + m * n), time_ps)


def sweep(name: str, category: str, scope: str, rows: int, columns: int, per_element: int, efficiency: float) -> Op:
    shape, traffic = f"bf16[{rows},{columns}]", 4 * rows * columns
    time_ps = round(traffic * 1e3 / HBM_GBPS / efficiency)
    return Op(name, category, scope, (shape, shape), per_element * rows * columns, traffic, time_ps)


FORWARD, BACKWARD = "jit(train)/jvp(layer)", "jit(train)/transpose(jvp(layer))/checkpoint"
LOOPS = {
    Op("while.1", "while"): [
        sweep("norm_fusion", "loop fusion", f"{FORWARD}/norm/mul", TOKENS, WIDTH, 4, 0.6),
        matmul("fusion.1", f"{FORWARD}/up", TOKENS, WIDTH, HIDDEN, 0.9),
        sweep("gelu_fusion", "loop fusion", f"{FORWARD}/gelu/tanh", TOKENS, HIDDEN, 8, 0.5),
        matmul("fusion.2", f"{FORWARD}/down", TOKENS, HIDDEN, WIDTH, 0.85),
    ],
    Op("while.2", "while"): [
        matmul("fusion.3", f"{BACKWARD}/rematted_computation/up", TOKENS, WIDTH, HIDDEN, 0.9),
        matmul("fusion.4", f"{BACKWARD}/down", TOKENS, WIDTH, HIDDEN, 0.85),
        matmul("fusion.5", f"{BACKWARD}/down", HIDDEN, TOKENS, WIDTH, 0.7),
        sweep("gelu_grad_fusion", "loop fusion", f"{BACKWARD}/gelu/mul", TOKENS, HIDDEN, 12, 0.3),
        matmul("fusion.6", f"{BACKWARD}/up", TOKENS, HIDDEN, WIDTH, 0.85),
        matmul("fusion.7", f"{BACKWARD}/up", WIDTH, TOKENS, HIDDEN, 0.75),
        sweep("all-reduce.1", "all-reduce", f"{BACKWARD}/psum", 2 * WIDTH, HIDDEN, 1, 0.08),
    ],
}
OPS = [op for loop, body in LOOPS.items() for op in (loop, *body)]
IDS = {op: number for number, op in enumerate(OPS, 1)}


def metadata(op: Op) -> bytes:
    operands = ", ".join(f"{shape} %p{i}" for i, shape in enumerate(op.shapes[1:]))
    opcode = "fusion" if "fusion" in op.category else op.category
    described = stats(5, hlo_category=op.category, program_id=PROGRAM, symbol_id=IDS[op], tf_op=f"{op.scope}:")
    costs = stats(5, flops=op.flops, model_flops=op.flops, bytes_accessed=op.traffic, source=f"train.py:{IDS[op]}")
    return entry(4, IDS[op], f"%{op.name} = {op.shapes[0]} {opcode}({operands})", field(4, op.name) + described + costs)


def plane(core: int, steps: int, layers: int, totals: Counter[str]) -> bytes:
    lines: dict[str, list[bytes]] = {"Steps": [], "XLA Modules": [], "XLA Ops": []}
    now = 1_000_000
    for step in range(steps):
        step_start = now
        for loop, body in LOOPS.items():
            loop_start, inside = now, []
            for op in body * layers:
                inside.append(event(IDS[op], now, now + op.time_ps))
                now += op.time_ps
                totals.update(model_flops=op.flops, recomputed_flops=op.flops * ("rematted" in op.scope))
            lines["XLA Ops"] += [event(IDS[loop], loop_start, now), *inside]
        lines["XLA Modules"].append(event(100, step_start, now))
        totals.update(op_time_ps=now - step_start, core_time_ps=now - step_start + STEP_GAP_PS)
        now += STEP_GAP_PS
        lines["Steps"].append(event(101 + step, step_start, now))
    parts = [field(2, f"/device:TPU:{core}")]
    parts += [field(3, field(1, i) + field(2, name) + b"".join(lines[name])) for i, name in enumerate(lines, 1)]
    parts += [*map(metadata, OPS), entry(4, 100, f"jit_train({PROGRAM})")]
    parts += [entry(4, 101 + step, str(step)) for step in range(steps)]
    parts += [entry(5, number, name) for name, number in STATS.items()]
    peaks = {"peak_teraflops_per_second": PEAK_TFLOPS, "peak_hbm_bw_gigabytes_per_second": HBM_GBPS}
    return field(1, b"".join(parts) + stats(6, device_type_string="TPU v5 Lite", **peaks))


def write(path: Path, cores: int, steps: int, layers: int) -> Counter[str]:
    totals: Counter[str] = Counter()
    with path.open("wb") as out:
        for core in range(cores):
            out.write(plane(core, steps, layers, totals))
        out.write(field(4, "host0"))
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="an .xplane.pb file")
    parser.add_argument("--cores", type=int, default=4)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--layers", type=int, default=4)
    args = parser.parse_args()
    print(json.dumps(write(args.output, args.cores, args.steps, args.layers)))


if __name__ == "__main__":
    main()
